/* blame's formats for scripts: a line of JSON for each victim, or a line of CSV for each cause. */
#include <inttypes.h>

#include "render/blame.h"
#include "render/blame_slowdown.h"
#include "render/csv.h"
#include "render/json.h"
#include "rows/cause_tasks.h"

static json_t *amount(bool known, uint64_t value)
{
	return known ? json_integer((json_int_t)value) : json_null();
}

static struct row_waits shown_waits(struct report *report, struct row *row,
				    const struct stat_style *style)
{
	return row_waits_cut(row_waits(report, row), style->causes ?: SIZE_MAX, false);
}

static void put_wait(json_t *object, const uint64_t by_length[WAIT_CLASSES])
{
	json_t *list = json_array();

	for (int i = 0; i < WAIT_CLASSES; i++)
		json_array_append_new(list, amount(true, by_length[i]));
	json_put(object, "wait", amount(true, wait_sum(by_length, 0)));
	json_put(object, "by_length", list);
}

static void put_tasks(json_t *object, struct cause_tasks tasks)
{
	json_t *list = tasks.len ? json_array() : NULL;

	vec_each(task, &tasks) {
		json_t *each = json_object();

		json_put_task(each, &task->task);
		put_wait(each, task->by_length);
		json_array_append_new(list, each);
	}
	if (list)
		json_put(object, "tasks", list);
	vec_free(&tasks);
}

static struct cause_tasks shown_tasks(struct report *report, const struct row *row,
				      const struct row_cause *cause)
{
	return cause_tasks_of(report, row, cause, report->request.shape.tasks.limit ?: SIZE_MAX);
}

static json_t *cause_json(struct report *report, const struct row *row,
			  const struct row_cause *cause)
{
	json_t *object = json_object();

	json_put(object, "kind", json_string_nocheck(cause_kind(cause)));
	if (report->request.shape.topic)
		json_put(object, "event", json_text(reason_info(cause->reason)->event));
	json_put(object, "cgroup", json_text(cause->name));
	json_put(object, "labels", cause->labels ? json_labels(cause->labels) : json_object());
	put_wait(object, cause->by_length);
	slowdown_put_json(object, report, cause);
	put_tasks(object, shown_tasks(report, row, cause));
	return object;
}

static json_t *row_json(struct report *report, const struct row *row, const struct row_waits *waits)
{
	bool known = status_has_value(waits->status), culprits = report->request.shape.culprits;
	bool lengths = known && blame_has_lengths(report);
	json_t *line = json_row_head(report, row), *causes = json_array();

	json_put(line, "wait", amount(known, waits->wait));
	if (!culprits) {
		json_put(line, "waits", amount(lengths, waits->count));
		json_put(line, "p50", amount(waits->count, waits->p50));
		json_put(line, "p99", amount(waits->count, waits->p99));
		json_put(line, "max", amount(lengths, waits->longest));
	}
	json_put(line, "status", json_string_nocheck(status_name(waits->status)));
	for (size_t i = 0; i < waits->len; i++)
		json_array_append_new(causes, cause_json(report, row, &waits->causes[i]));
	json_put(line, culprits ? "victims" : "causes", causes);
	return line;
}

void render_blame_json(const struct output *output, struct report *report,
		       const struct stat_style *style)
{
	vec_each(row, &report->rows) {
		struct row_waits waits = shown_waits(report, row, style);

		if (blame_shows(report, row))
			json_write_line(output->file, row_json(report, row, &waits));
		free(waits.causes);
	}
}

static void write_amount(FILE *file, bool known, uint64_t value)
{
	fputc(',', file);
	if (known)
		fprintf(file, "%" PRIu64, value);
}

/* cause is NULL for a row that has none, and task for a cause that has none. */
static void write_line(FILE *file, const struct report *report, const struct row *row,
		       const struct row_waits *waits, const struct row_cause *cause,
		       const struct cause_task *task)
{
	const uint64_t *by_length = task ? task->by_length : cause ? cause->by_length : NULL;
	bool known = status_has_value(waits->status), lengths = known && blame_has_lengths(report);

	fprintf(file, "%.9f", report->time);
	csv_next_text(file, row->name);
	csv_next_text(file, row->labels.value[LABEL_CONTAINER]);
	fprintf(file, ",%s,%s", row->place->name, status_name(waits->status));
	write_amount(file, known, waits->wait);
	write_amount(file, lengths, waits->count);
	write_amount(file, waits->count, waits->p50);
	write_amount(file, waits->count, waits->p99);
	write_amount(file, lengths, waits->longest);
	csv_next_text(file, cause ? cause_kind(cause) : NULL);
	csv_next_text(file, cause ? cause->name : NULL);
	csv_next_text(file, cause && cause->labels ? cause->labels->value[LABEL_CONTAINER] : NULL);
	write_amount(file, cause, cause ? wait_sum(by_length, 0) : 0);
	for (int i = 0; i < WAIT_CLASSES; i++)
		write_amount(file, cause, cause ? by_length[i] : 0);
	fprintf(file, ",%s", time_rfc3339(report->end_wall_ns).text);
	if (report->request.shape.tasks.level)
		csv_put_task(file, task ? &task->task : NULL);
	slowdown_put_csv(file, report, task ? NULL : cause);
	fputc('\n', file);
}

static void write_cause(FILE *file, struct report *report, const struct row *row,
			const struct row_waits *waits, const struct row_cause *cause)
{
	struct cause_tasks tasks =
		cause ? shown_tasks(report, row, cause) : (struct cause_tasks){ 0 };

	for (size_t i = 0; i < MAX(tasks.len, 1); i++)
		write_line(file, report, row, waits, cause, tasks.len ? &tasks.at[i] : NULL);
	vec_free(&tasks);
}

void render_blame_csv(const struct output *output, struct report *report,
		      const struct stat_style *style)
{
	const char *other = report->request.shape.culprits ? "victim" : "cause";

	if (style->first)
		fprintf(output->file,
			"time,cgroup,container,place,status,wait,waits,p50,p99,max,kind,%s_cgroup,"
			"%s_container,%s_wait,under_1ms,under_10ms,under_100ms,longer,timestamp%"
			"s%s\n",
			other, other, other, csv_task_titles(report), slowdown_csv_titles(report));
	vec_each(row, &report->rows) {
		struct row_waits waits = shown_waits(report, row, style);

		for (size_t i = 0; blame_shows(report, row) && i < MAX(waits.len, 1); i++)
			write_cause(output->file, report, row, &waits,
				    waits.len ? &waits.causes[i] : NULL);
		free(waits.causes);
	}
}
