#include "counting/wait_table.h"

#include "base/radix_sort.h"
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
		reading->reason = row->key == OWNER_IDLE ? REASON_CPU_IDLE : REASON_CPU_UNKNOWN;
	} else if (type == KEY_REASON) {
		reading->reason = reason_of_key(row->key);
		reading->culprit = row->key & KEY_CGROUP_MASK;
		reading->is_of_sibling = row->key & KEY_ON_SIBLING;
	} else {
		reading->reason = REASON_CPU_RAN;
		reading->culprit = number;
	}
}

/* The row that takes what had no room says so; in any other, the victim was not known. */
static reason_set missed_by(const struct wait_row *row)
{
	if ((row->key & KEY_TYPE_MASK) == KEY_REASON)
		return REASON_BIT(reason_of_key(row->key));
	return row->key == OWNER_LOST && row->missed ? row->missed : REASONS_CPU_WAIT;
}

static void take_row(struct snapshot *snapshot, int cpu, struct wait_row *row)
{
	if (snapshot && row->victim == OWNER_LOST)
		vec_push(&snapshot->wait_gaps, (struct wait_gap){ cpu, missed_by(row) });
	if (snapshot && (row->victim != OWNER_LOST || row->sums[0] || row->sums[1] ||
			 row->sums[2] || row->sums[3]))
		add_row(snapshot, cpu, row);
	*row = (struct wait_row){ 0 };
}

/* A victim's rows are taken together, so that its cell is looked up once. */
static void take_table(struct snapshot *snapshot, int cpu, struct wait_row *rows, size_t size)
{
	struct sort_item *used = xreallocarray(NULL, size, sizeof(*used));
	size_t len = 0;

	/* With no branch, since which rows are used is as good as random. */
	for (size_t i = 0; i < size; i++) {
		used[len] = (struct sort_item){ rows[i].victim, &rows[i] };
		len += rows[i].victim != 0;
	}
	radix_sort(used, len, OWNER_ORDER_BITS);
	for (size_t i = 0; i < len; i++) {
		prefetch_line(used[MIN(i + PREFETCH_BATCH, len - 1)].item);
		take_row(snapshot, cpu, used[i].item);
	}
	free(used);
}

/* Each step along the list misses the cache, so past a point it is quicker to look at every row. */
void wait_table_drain(const struct count_program *program, int cpu, uint32_t list,
		      struct snapshot *snapshot)
{
	size_t size = program->waits.rows;
	struct table_view table;

	if (snapshot)
		cpuset_add(&snapshot->wait_cpus.counted, cpu);
	if (!list)
		return;
	table = table_view_open(&program->waits, list);
	for (size_t left = size / 128; list && left; left--) {
		struct wait_row *row = table_view_row(&table, list);

		list = row->older;
		take_row(snapshot, cpu, row);
	}
	if (list)
		take_table(snapshot, cpu, table_view_row(&table, table.first_link), size);
	table_view_close(&table);
}
