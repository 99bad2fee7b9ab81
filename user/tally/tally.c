#include "tally/tally.h"

#include <sys/param.h>

/* How far ahead a visit prefetches cells, and then what they point to. */
enum { CELLS_AHEAD = 12, LINKS_AHEAD = 6 };

static size_t cell_size(const struct tally *tally)
{
	return sizeof(struct cell) + tally->width * sizeof(struct count);
}

struct tally *tally_new(const struct columns *columns, enum place_kind kind,
			const struct topology *topology)
{
	struct tally *tally = xcalloc(1, sizeof(*tally));

	tally->columns = columns;
	tally->width = columns_width(columns);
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

struct cell *tally_visit(const struct tally *tally, size_t position, unsigned int parts)
{
	const struct cell_list *cells = &tally->cells;

	if (position + CELLS_AHEAD < cells->len)
		prefetch(cells->at[position + CELLS_AHEAD], sizeof(struct cell));
	if (position + LINKS_AHEAD < cells->len) {
		const struct cell *soon = cells->at[position + LINKS_AHEAD];

		cgroup_prefetch(soon->key.cgroup);
		if (parts & CELL_WAITS)
			waits_prefetch(&soon->waits);
		if (parts & CELL_COUNTS)
			prefetch(soon, cell_size(tally));
	}
	return position < cells->len ? cells->at[position] : NULL;
}

static void free_spares(struct tally *tally, size_t keep)
{
	while (tally->spares > keep)
		cell_free(tally->cells.at[tally->cells.len + --tally->spares]);
}

void tally_remove(struct tally *tally, struct cell *cell)
{
	struct cell *last;

	free_spares(tally, 0);
	last = tally->cells.at[--tally->cells.len];
	last->position = cell->position;
	tally->cells.at[cell->position] = last;
	pointer_map_remove(&tally->by_key, cell_key_number(cell->key));
	cell_free(cell);
}

void tally_recycle(struct tally *tally, size_t expected_cells)
{
	cell_each_with(cell, tally, CELL_WAITS) {
		cgroup_release(cell->key.cgroup);
		cell->key.cgroup = NULL;
		waits_clear(&cell->waits);
	}
	tally->spares += tally->cells.len;
	tally->cells.len = 0;
	free_spares(tally, expected_cells + expected_cells / 8);
	if (tally->cells.cap > 8 * expected_cells) {
		free_spares(tally, 0);
		vec_free(&tally->cells);
	}
	pointer_map_clear(&tally->by_key);
	tally_free(tally->tasks);
	tally->tasks = NULL;
	tally->tasks_incomplete = false;
	memset(tally->cpus, 0, tally->columns->len * sizeof(*tally->cpus));
	tally->start_ns = tally->end_ns = tally->elapsed_ns = 0;
}

void tally_clear(struct tally *tally)
{
	tally_recycle(tally, 0);
	pointer_map_free(&tally->by_key);
}

static struct cell *take_spare(struct tally *tally)
{
	struct cell **spares = &tally->cells.at[tally->cells.len++];

	if (--tally->spares >= 2)
		prefetch(spares[2], cell_size(tally));
	spares[0]->active = spares[0]->left_out = false;
	memset(spares[0]->counts, 0, tally->width * sizeof(struct count));
	return spares[0];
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
	return pointer_map_find(&tally->by_key,
				cell_key_number((struct cell_key){ cgroup, place }));
}

void tally_prefetch(struct tally *tally, struct cgroup *cgroup, int cpu)
{
	const struct cell *cell = tally_find(tally, cgroup, tally->places.of_cpu[cpu]);

	if (cell)
		prefetch(cell, cell_size(tally));
}

struct cell *tally_cell(struct tally *tally, struct cgroup *cgroup, int cpu)
{
	int place = cgroup->id == CGROUP_ID_UNCORE ? places_of_uncore_cpu(&tally->places, cpu)
						   : places_of_cpu(&tally->places, cpu);
	struct cell *cell = tally_find(tally, cgroup, place);

	if (cell)
		return cell;
	cell = tally->spares ? take_spare(tally)
			     : vec_push(&tally->cells, xcalloc(1, cell_size(tally)));
	cell->key = (struct cell_key){ cgroup_hold(cgroup), place };
	cell->position = tally->cells.len - 1;
	pointer_map_put(&tally->by_key, cell_key_number(cell->key), cell);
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

/* Prefetches, in three steps, all that the merging of the next few cells will need. */
static void prefetch_merge(struct tally *tally, const struct tally *more, size_t position)
{
	struct cell *const *at = more->cells.at + position;
	size_t left = more->cells.len - position;
	const struct cell *sum;

	if (left > 6)
		tally_prefetch_key(tally, at[6]->key.cgroup, cell_cpu(more, at[6]));
	if (left > 3)
		tally_prefetch(tally, at[3]->key.cgroup, cell_cpu(more, at[3]));
	sum = left > 1 ? tally_find(tally, at[1]->key.cgroup,
				    tally->places.of_cpu[cell_cpu(more, at[1])])
		       : NULL;
	if (sum)
		prefetch(sum->waits.causes.at, sum->waits.causes.len * sizeof(struct cause));
}

void tally_merge_span(struct tally *tally, const struct tally *more)
{
	uint64_t elapsed = tally->elapsed_ns + more->elapsed_ns;

	for (size_t i = 0; i < tally->columns->len; i++)
		column_cpus_add(&tally->cpus[i], &more->cpus[i]);
	if (more->end_ns > tally->end_ns)
		tally->wall_offset_ns = more->wall_offset_ns;
	if (more->end_ns)
		tally_add_span(tally, more->start_ns, more->end_ns);
	tally->elapsed_ns = elapsed;
}

void tally_merge(struct tally *tally, const struct tally *more)
{
	cell_each_with(cell, more, CELL_COUNTS | CELL_WAITS) {
		struct cell *sum = tally_cell(tally, cell->key.cgroup, cell_cpu(more, cell));

		prefetch_merge(tally, more, cell->position);
		sum->active |= cell->active;
		sum->left_out |= cell->left_out;
		cell_merge_into(sum->counts, cell, tally);
		waits_merge_causes(&sum->waits, cell->key.cgroup, &cell->waits);
		if (!tally->without_lengths)
			waits_merge_lengths(&sum->waits, &cell->waits);
	}
	tally_merge_span(tally, more);
}
