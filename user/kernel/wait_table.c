#include "kernel/wait_table.h"

#include "wait_maps.h"

_Static_assert((int)WAIT_ROW_SUMS == WAIT_CLASSES && WAIT_OCTAVES * WAIT_ROW_SUMS == WAIT_BUCKETS,
	       "rows pass unchanged");

static void add_row(struct snapshot *snapshot, int cpu, const struct wait_row *row)
{
	struct wait_reading *reading = vec_add(&snapshot->waits);
	uint64_t type = row->key & KEY_TYPE_MASK, number = row->key & ~KEY_TYPE_MASK;

	*reading = (struct wait_reading){ .victim = row->victim, .cpu = cpu };
	memcpy(reading->sums, row->sums, sizeof(reading->sums));
	if (type == KEY_OCTAVE) {
		reading->is_lengths = true;
		reading->first_bucket = number * WAIT_ROW_SUMS;
		reading->longest = row->longest;
	} else if (row->key == OWNER_IDLE || row->key == OWNER_LOST) {
		reading->kind = row->key == OWNER_IDLE ? CAUSE_IDLE : CAUSE_UNKNOWN;
	} else {
		reading->kind = type == KEY_THROTTLED ? CAUSE_THROTTLED : CAUSE_RAN;
		reading->culprit = number;
	}
	/* A victim that found no room has lost time or lengths, and any cgroup may be that one. */
	if (row->victim == OWNER_LOST)
		cpuset_add(&snapshot->wait_cpus.failed, cpu);
}

/* Each step along the list misses the cache, so past a point it is quicker to load all the rows. */
static void prefetch_table(const struct wait_row *rows, size_t table_rows, uint32_t index)
{
	rows += index - index % table_rows;
	for (size_t i = 0; i < table_rows; i++)
		__builtin_prefetch(&rows[i], 1, 2);
}

void wait_table_drain(const struct count_program *program, int cpu, uint32_t list,
		      struct snapshot *snapshot)
{
	struct wait_row *rows = (struct wait_row *)program->waits.memory;
	size_t table_rows = program->wait_table_rows;

	if (snapshot)
		cpuset_add(&snapshot->wait_cpus.counted, cpu);
	for (size_t visited = 0; list; visited++) {
		struct wait_row *row = &rows[list - 1];

		if (visited == table_rows / 32)
			prefetch_table(rows, table_rows, list - 1);
		if (snapshot)
			add_row(snapshot, cpu, row);
		list = row->older;
		*row = (struct wait_row){ 0 };
	}
}
