#include "count/tally.h"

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
	cgroup_release(cell->key.cgroup);
	free(cell);
}

void tally_clear(struct tally *tally)
{
	hash_release(tally->cells, cell_free);
	memset(tally->cpus, 0, tally->columns->len * sizeof(*tally->cpus));
	tally->start_ns = tally->end_ns = tally->elapsed_ns = 0;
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

struct count *tally_counts(struct tally *tally, struct cgroup *cgroup, int cpu)
{
	struct cell_key key = { cgroup, cgroup->id == CGROUP_ID_UNCORE
						? places_of_uncore_cpu(&tally->places, cpu)
						: places_of_cpu(&tally->places, cpu) };
	unsigned int hash = cell_key_hash(&key);
	struct cell *cell;

	HASH_FIND_BYHASHVALUE(hh, tally->cells, &key, sizeof(key), hash, cell);
	if (cell)
		return cell->counts;
	cell = xcalloc(1, sizeof(*cell) + tally->columns->len * sizeof(*cell->counts));
	cell->key = key;
	cgroup_hold(cgroup);
	HASH_ADD_BYHASHVALUE(hh, tally->cells, key, sizeof(key), hash, cell);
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

void tally_merge(struct tally *tally, const struct tally *more)
{
	size_t columns = tally->columns->len;
	uint64_t elapsed = tally->elapsed_ns + more->elapsed_ns;

	cell_each(cell, more) {
		int cpu = more->places.list.at[cell->key.place].first_cpu;

		counts_merge(tally_counts(tally, cell->key.cgroup, cpu), cell->counts,
			     tally->columns);
	}
	for (size_t i = 0; i < columns; i++)
		column_cpus_add(&tally->cpus[i], &more->cpus[i]);
	if (more->end_ns)
		tally_add_span(tally, more->start_ns, more->end_ns);
	tally->elapsed_ns = elapsed;
}
