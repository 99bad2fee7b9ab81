#include "history/version1.h"

enum form { FORM_NO_TIMES, FORM_SAME_TIMES, FORM_FULL, FORMS = 4 };
enum { CGROUP_STATS = CGROUP_IO_PRESSURE + 1 };

static bool is_sent(const struct column *column)
{
	if (column_is_wait(column))
		return false;
	return column->kind == COLUMN_CGROUP_FILE
		       ? (int)column->stat < CGROUP_STATS
		       : column->kind < COLUMN_CGROUP_FILE && column->merge == MERGE_ADD;
}

void version1_put_columns(struct bytes *out, const struct columns *columns)
{
	size_t count = 0;

	vec_each(column, columns)
		count += is_sent(column);
	put_number(out, count);
	vec_each(column, columns) {
		if (!is_sent(column))
			continue;
		put_string(out, column->name);
		put_string(out, column->unit);
		put_string(out, column->unsupported);
		put_real(out, column->scale);
		put_number(out, column->kind);
		put_number(out, column->role <= ROLE_INSTRUCTIONS ? column->role : ROLE_OTHER);
		put_number(out, column->kind == COLUMN_CGROUP_FILE ? column->stat : 0);
		put_number(out, column->listed && !column->optional);
	}
}

void version1_get_column(struct reader *in, struct column *column)
{
	column->name = get_string(in, TEXT_MAX);
	column->unit = get_string(in, TEXT_MAX);
	column->unsupported = get_string(in, TEXT_MAX);
	column->scale = get_real(in);
	column->kind = get_below(in, COLUMN_CGROUP_FILE + 1);
	column->role = get_below(in, ROLE_INSTRUCTIONS + 1);
	column->stat = get_below(in, CGROUP_STATS);
	column->listed = get_below(in, 2);
	column->merge = column->kind == COLUMN_CGROUP_FILE ? MERGE_SUBTREE : MERGE_ADD;
	column->overlaps =
		column->kind == COLUMN_CGROUP_FILE && column->stat >= CGROUP_CPU_PRESSURE;
	reader_require(in, column->name && column->unit);
}

static bool same_times(const struct count *a, const struct count *b)
{
	return a->enabled == b->enabled && a->running == b->running && a->uncounted == b->uncounted;
}

static void put_count(struct bytes *out, struct count count, struct count *full)
{
	/* The only way to tell such a client that a count is partial. */
	if (count_is_doubtful(&count))
		count.uncounted = count.enabled;
	if (count.value <= UINT64_MAX / FORMS && same_times(&count, full)) {
		put_number(out, count.value * FORMS + FORM_SAME_TIMES);
		return;
	}
	*full = count;
	put_number(out, FORM_FULL);
	put_number(out, count.value);
	put_number(out, count.enabled);
	put_number(out, count.enabled - count.running);
	put_number(out, count.uncounted);
}

static void convert_cells(struct bytes *out, struct reader *in, const struct columns *columns)
{
	struct count *counts = xcalloc(columns->len, sizeof(*counts));
	struct cell_coder coder = { .columns = columns };

	while (in->at < in->end) {
		struct cell_head head = get_cell(in, &coder, counts);
		struct count full = { 0 };

		put_number(out, head.id);
		put_number(out, head.cpu);
		for (size_t i = 0; i < columns->len; i++)
			if (is_sent(&columns->at[i]))
				put_count(out, counts[i], &full);
	}
	free(counts);
}

static void convert_span(struct bytes *out, struct reader *in, const struct columns *columns,
			 int cpu_limit)
{
	put_number(out, get_number(in));
	put_number(out, get_number(in));
	vec_each(column, columns) {
		for (int word = 0; word < 2 * ((cpu_limit + 63) / 64); word++) {
			uint64_t cpus = get_number(in);

			if (is_sent(column))
				put_number(out, cpus);
		}
	}
}

void version1_convert(struct bytes *out, struct reader frames, const struct columns *columns,
		      int cpu_limit)
{
	struct reader payload;
	int type;

	while ((type = frame_next(&frames, &payload)) > 0) {
		size_t frame;

		if (type != FRAME_SPAN && type != FRAME_CELLS)
			continue;
		frame = frame_begin(out, type == FRAME_SPAN ? FRAME_SPAN : FRAME_CELLS_VERSION1);
		if (type == FRAME_SPAN)
			convert_span(out, &payload, columns, cpu_limit);
		else
			convert_cells(out, &payload, columns);
		frame_end(out, frame);
	}
}

/* full is the latest count of the cell that came in full. */
static struct count get_count(struct reader *in, struct count *full)
{
	uint64_t number = get_number(in), value = number / FORMS;

	if (number % FORMS == FORM_NO_TIMES)
		return (struct count){ .value = value };
	if (number % FORMS == FORM_SAME_TIMES)
		return (struct count){ value, full->enabled, full->running, full->uncounted, 0 };
	reader_require(in, number == FORM_FULL);
	full->value = get_number(in);
	full->enabled = get_number(in);
	full->running = full->enabled - get_number(in);
	full->uncounted = get_number(in);
	return *full;
}

struct cell_head version1_get_cell(struct reader *in, const struct columns *columns,
				   struct count *counts)
{
	struct cell_head head = { .id = get_number(in) };
	struct count full = { 0 };

	head.cpu = (int)get_below(in, CPUSET_MAX);
	for (size_t i = 0; i < columns->len; i++) {
		counts[i] = get_count(in, &full);
		head.active |= columns->at[i].kind != COLUMN_CGROUP_FILE &&
			       (counts[i].value || counts[i].enabled);
	}
	return head;
}
