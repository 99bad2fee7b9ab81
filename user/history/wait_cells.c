#include "history/wait_cells.h"

#include "count/wait_counts.h"

/* A frame ends after the cell that passes this. */
enum { FRAME_BYTES = 32 << 10 };

/* A cause's first number is its kind, and then a bit for each class that is not 0. */
enum { KINDS = 8 };

static uint64_t zigzag(uint64_t step)
{
	return step << 1 ^ -(step >> 63);
}

static uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

static void put_cause(struct bytes *out, uint64_t victim, const struct cause *cause)
{
	uint64_t classes = 0;

	for (int i = 0; i < WAIT_CLASSES; i++)
		classes |= (uint64_t)(cause->by_length[i] != 0) << i;
	put_number(out, classes * KINDS + cause->kind);
	if (cause->kind <= CAUSE_THROTTLED)
		put_number(out, zigzag((cause->cgroup ? cause->cgroup->id : 0) - victim));
	for (int i = 0; i < WAIT_CLASSES; i++)
		if (cause->by_length[i])
			put_number(out, cause->by_length[i]);
}

static void put_waits(struct bytes *out, uint64_t victim, const struct waits *waits)
{
	put_number(out, waits->longest);
	put_number(out, waits->buckets.len);
	vec_each(bucket, &waits->buckets)
		put_number(out, ((uint64_t)bucket->count - 1) * WAIT_BUCKETS + bucket->index);
	put_number(out, waits->causes.len);
	vec_each(cause, &waits->causes)
		put_cause(out, victim, cause);
}

void put_wait_frames(struct bytes *out, const struct tally *tally)
{
	size_t frame = SIZE_MAX;
	uint64_t id = 0;

	cell_each(cell, tally) {
		if (!cell->waits.causes.len && !cell->waits.buckets.len)
			continue;
		if (frame == SIZE_MAX || out->len - frame >= FRAME_BYTES) {
			if (frame != SIZE_MAX)
				frame_end(out, frame);
			frame = frame_begin(out, FRAME_WAITS);
			id = 0;
		}
		put_number(out, zigzag(cell->key.cgroup->id - id));
		put_number(out, cell_cpu(tally, cell));
		id = cell->key.cgroup->id;
		put_waits(out, id, &cell->waits);
	}
	if (frame != SIZE_MAX)
		frame_end(out, frame);
}

static struct cause get_cause(struct reader *in, uint64_t victim, const struct cgroup_tree *tree)
{
	uint64_t head = get_below(in, KINDS << WAIT_CLASSES);
	struct cause cause = { .kind = MIN(head % KINDS, CAUSE_UNKNOWN) };

	if (cause.kind <= CAUSE_THROTTLED)
		cause.cgroup = cgroup_tree_find(tree, victim + unzigzag(get_number(in)));
	for (int i = 0; i < WAIT_CLASSES; i++)
		cause.by_length[i] = head / KINDS >> i & 1 ? get_number(in) : 0;
	return cause;
}

/* A NULL cell is read past. */
static void get_waits(struct reader *in, uint64_t victim, const struct cgroup_tree *tree,
		      const struct columns *columns, struct cell *cell)
{
	uint64_t longest = get_number(in);

	if (cell)
		cell->waits.longest = MAX(cell->waits.longest, longest);
	for (uint64_t left = get_below(in, WAIT_BUCKETS + 1); left && !in->failed; left--) {
		uint64_t number = get_number(in);

		if (cell)
			waits_add_lengths(&cell->waits, number % WAIT_BUCKETS,
					  number / WAIT_BUCKETS + 1);
	}
	for (uint64_t left = get_number(in); left && !in->failed; left--) {
		struct cause cause = get_cause(in, victim, tree);

		if (cell)
			wait_counts_add_cause(cell, columns, cause);
	}
}

void get_wait_frame(struct reader *in, const struct cgroup_tree *tree, const struct cpuset *cpus,
		    struct tally *tally)
{
	for (uint64_t id = 0; in->at < in->end;) {
		struct cell *cell = NULL;
		int cpu;

		id += unzigzag(get_number(in));
		cpu = (int)get_below(in, CPUSET_MAX);
		if (!reader_require(in, cpuset_has(&tally->places.topology->known, cpu)))
			return;
		if (!cpus || cpuset_has(cpus, cpu)) {
			cell = tally_cell(tally, cgroup_tree_find(tree, id) ?: tree->lost, cpu);
			cell->active = true;
		}
		get_waits(in, id, tree, tally->columns, cell);
	}
}
