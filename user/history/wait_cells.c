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

_Static_assert(KINDS << WAIT_CLASSES <= 0x80, "the first number of a cause is one byte");

static uint8_t *pack_cause(uint8_t *at, uint64_t victim, const struct cause *cause)
{
	uint8_t *head = at++;
	unsigned int classes = 0;

	if (cause->kind <= CAUSE_THROTTLED)
		at = pack_number(at, zigzag((cause->cgroup ? cause->cgroup->id : 0) - victim));
	for (int i = 0; i < WAIT_CLASSES; i++) {
		if (!cause->by_length[i])
			continue;
		classes |= 1U << i;
		at = pack_number(at, cause->by_length[i]);
	}
	*head = classes * KINDS + cause->kind;
	return at;
}

static void put_waits(struct bytes *out, uint64_t step, int cpu, const struct cell *cell)
{
	const struct waits *waits = &cell->waits;
	size_t numbers = 5 + waits->buckets.len + waits->causes.len * (2 + WAIT_CLASSES);
	uint8_t *at = (uint8_t *)vec_reserve(out, out->len + numbers * NUMBER_BYTES_MAX) + out->len;

	at = pack_number(at, zigzag(step));
	at = pack_number(at, cpu);
	at = pack_number(at, waits->longest);
	at = pack_number(at, waits->buckets.len);
	vec_each(bucket, &waits->buckets)
		at = pack_number(at, ((uint64_t)bucket->count - 1) * WAIT_BUCKETS + bucket->index);
	at = pack_number(at, waits->causes.len);
	vec_each(cause, &waits->causes)
		at = pack_cause(at, cell->key.cgroup->id, cause);
	out->len = at - out->at;
}

void put_wait_frames(struct bytes *out, const struct tally *tally)
{
	size_t frame = SIZE_MAX;
	uint64_t id = 0;

	cell_each_with(cell, tally, CELL_WAITS) {
		if (!cell->waits.causes.len && !cell->waits.buckets.len)
			continue;
		if (frame == SIZE_MAX || out->len - frame >= FRAME_BYTES) {
			if (frame != SIZE_MAX)
				frame_end(out, frame);
			frame = frame_begin(out, FRAME_WAITS);
			id = 0;
		}
		put_waits(out, cell->key.cgroup->id - id, cell_cpu(tally, cell), cell);
		id = cell->key.cgroup->id;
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
