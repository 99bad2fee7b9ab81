#include "kernel/wait_table.h"

#include "wait_maps.h"

#include "count.skel.h"

enum {
	MIN_TABLE_BITS = 11,
	USUAL_TABLE_BITS = 14,
	TABLES_BYTES = 16 << 20, /* for all CPUs together, unless there are over 64 */
};

_Static_assert((int)WAIT_ROW_SUMS == WAIT_CLASSES && WAIT_OCTAVES * WAIT_ROW_SUMS == WAIT_BUCKETS,
	       "rows pass unchanged");

void wait_table_prepare(struct count_program *program, size_t cpus, bool wanted)
{
	struct count_bpf *bpf = program->bpf;
	uint32_t bits = USUAL_TABLE_BITS;
	size_t rows;

	while (bits > MIN_TABLE_BITS && (sizeof(struct wait_row) * 2 * cpus << bits) > TABLES_BYTES)
		bits--;
	rows = wanted ? ((1UL << bits) + EXTRA_WAIT_ROWS) * 2 * cpus : 1;
	bpf->rodata->wait_table_bits = wanted ? bits : 0;
	program->waits.stride = sizeof(struct wait_row);
	program->waits.size = rows * sizeof(struct wait_row);
	bpf_map__set_max_entries(bpf->maps.wait_rows, rows);
	bpf_map__set_max_entries(bpf->maps.timelines, wanted ? cpus : 1);
	bpf_map__set_max_entries(bpf->maps.throttlings, wanted ? cpus : 1);
	bpf_map__set_max_entries(bpf->maps.waiters, wanted ? 1 << WAITER_BITS : 1);
	bpf_program__set_autoload(bpf->progs.cgperf_migrate, wanted);
	bpf_program__set_autoload(bpf->progs.cgperf_stamped, wanted);
}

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

void wait_table_drain(const struct count_program *program, int cpu, uint32_t list,
		      struct snapshot *snapshot)
{
	struct wait_row *rows = (struct wait_row *)program->waits.memory;

	if (snapshot)
		cpuset_add(&snapshot->wait_cpus.counted, cpu);
	while (list) {
		struct wait_row *row = &rows[list - 1];

		if (snapshot)
			add_row(snapshot, cpu, row);
		list = row->older;
		*row = (struct wait_row){ 0 };
	}
}
