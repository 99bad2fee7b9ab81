#include "count/tally.h"

#include <sys/param.h>

enum { MERGE_BATCH = 16, CACHE_LINE = 64 };

static void prefetch(const void *start, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += CACHE_LINE)
		__builtin_prefetch((const char *)start + at, 1);
}

struct tally *tally_new(const struct columns *columns, enum place_kind kind,
			const struct topology *topology)
{
	struct tally *tally = xcalloc(1, sizeof(*tally));

	tally->columns = columns;
	tally->cpus = xcalloc(columns->len, sizeof(*tally->cpus));
	places_init(&tally->places, kind, topology);
	return tally;
}

static void cell_free(struct cell *cell)
{
	if (cell->key.cgroup)
		cgroup_release(cell->key.cgroup);
	waits_free(&cell->waits);
	free(cell);
}

static void free_spares(struct tally *tally)
{
	for (struct cell *cell = tally->spares, *next; cell; cell = next) {
		next = cell->hh.next;
		cell_free(cell);
	}
	tally->spares = NULL;
	tally->spare_buckets = 0;
}

void tally_remove(struct tally *tally, struct cell *cell)
{
	HASH_DEL(tally->cells, cell);
	cell_free(cell);
}

void tally_clear(struct tally *tally)
{
	tally_free(tally->tasks);
	tally->tasks = NULL;
	tally->tasks_incomplete = false;
	free_spares(tally);
	hash_release(tally->cells, cell_free);
	memset(tally->cpus, 0, tally->columns->len * sizeof(*tally->cpus));
	tally->start_ns = tally->end_ns = tally->elapsed_ns = 0;
}

void tally_recycle(struct tally *tally)
{
	struct cell *first = tally->cells;
	unsigned int count = HASH_COUNT(tally->cells);

	cell_each(cell, tally) {
		cgroup_release(cell->key.cgroup);
		cell->key.cgroup = NULL;
		waits_clear(&cell->waits);
	}
	HASH_CLEAR(hh, tally->cells);
	tally_clear(tally);
	tally->spares = first;
	tally->spare_buckets = 2 * count;
}

static struct cell *new_cell(struct tally *tally)
{
	size_t size = tally->columns->len * sizeof(struct count);
	struct cell *cell = tally->spares;

	if (!cell)
		return xcalloc(1, sizeof(*cell) + size);
	tally->spares = cell->hh.next;
	prefetch(tally->spares, tally->spares ? sizeof(*cell) + size : 0);
	prefetch(cell->waits.causes.at, MIN(cell->waits.causes.cap, 4) * sizeof(struct cause));
	prefetch(cell->waits.buckets.at, MIN(cell->waits.buckets.cap, 1));
	cell->active = false;
	memset(cell->counts, 0, size);
	return cell;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	tally_clear(tally);
	places_free(&tally->places);
	free(tally->cpus);
	free(tally);
}

struct cell *tally_find(const struct tally *tally, struct cgroup *cgroup, int place)
{
	struct cell_key key = { cgroup, place };
	struct cell *cell;

	HASH_FIND_BYHASHVALUE(hh, tally->cells, &key, sizeof(key), cell_key_hash(&key), cell);
	return cell;
}

struct cell *tally_cell(struct tally *tally, struct cgroup *cgroup, int cpu)
{
	int place = cgroup->id == CGROUP_ID_UNCORE ? places_of_uncore_cpu(&tally->places, cpu)
						   : places_of_cpu(&tally->places, cpu);
	struct cell *cell = tally_find(tally, cgroup, place);

	if (cell)
		return cell;
	cell = new_cell(tally);
	cell->key = (struct cell_key){ cgroup_hold(cgroup), place };
	HASH_ADD_BYHASHVALUE(hh, tally->cells, key, sizeof(cell->key), cell_key_hash(&cell->key),
			     cell);
	/* Growing the table is cheap while it has one cell, and visits every cell later. */
	while (cell->hh.tbl->num_buckets < tally->spare_buckets)
		HASH_EXPAND_BUCKETS(hh, cell->hh.tbl, unused);
	return cell;
}

struct count *tally_counts(struct tally *tally, struct cgroup *cgroup, int cpu)
{
	struct cell *cell = tally_cell(tally, cgroup, cpu);

	cell->active = true;
	return cell->counts;
}

void tally_add_span(struct tally *tally, uint64_t start_ns, uint64_t end_ns)
{
	if (!tally->end_ns || start_ns < tally->start_ns)
		tally->start_ns = start_ns;
	if (end_ns > tally->end_ns)
		tally->end_ns = end_ns;
	tally->elapsed_ns += end_ns - start_ns;
}

/*
 * Merges some cells from `cell` on, and returns the next. After a second, none of the sums is in
 * the cache, so all are asked for before the first is used.
 */
static const struct cell *merge_batch(struct tally *tally, const struct tally *more,
				      const struct cell *cell)
{
	size_t size = sizeof(*cell) + tally->columns->len * sizeof(struct count), len = 0;
	struct cell *sums[MERGE_BATCH];

	for (const struct cell *each = cell; each && len < MERGE_BATCH; each = each->hh.next) {
		sums[len] = tally_cell(tally, each->key.cgroup, cell_cpu(more, each));
		prefetch(sums[len++], size);
	}
	for (size_t i = 0; i < len; i++)
		prefetch(sums[i]->waits.causes.at,
			 sums[i]->waits.causes.len * sizeof(struct cause));
	for (size_t i = 0; i < len; i++, cell = cell->hh.next) {
		sums[i]->active |= cell->active;
		counts_merge(sums[i]->counts, cell->counts, tally->columns);
		waits_merge_causes(&sums[i]->waits, cell->key.cgroup, &cell->waits);
		if (!tally->without_lengths)
			waits_merge_lengths(&sums[i]->waits, &cell->waits);
	}
	return cell;
}

void tally_merge(struct tally *tally, const struct tally *more)
{
	size_t columns = tally->columns->len;
	uint64_t elapsed = tally->elapsed_ns + more->elapsed_ns;

	for (const struct cell *cell = more->cells; cell;)
		cell = merge_batch(tally, more, cell);
	for (size_t i = 0; i < columns; i++)
		column_cpus_add(&tally->cpus[i], &more->cpus[i]);
	if (more->end_ns)
		tally_add_span(tally, more->start_ns, more->end_ns);
	tally->elapsed_ns = elapsed;
}
