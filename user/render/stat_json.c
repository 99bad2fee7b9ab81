/* --format json: one line for each interval, cgroup and place. */
#include "base/clock.h"
#include "render/json.h"
#include "render/stat.h"

static json_t *amount(const struct heading *heading, enum status status, uint64_t count,
		      double value)
{
	bool exact = heading->integral && status_has_value(status) && count <= INT64_MAX;

	return exact ? json_integer((json_int_t)count) : json_number(value);
}

static json_t *event_json(const struct heading *heading, const struct figure *figure, bool spread)
{
	json_t *event = json_object();

	json_put(event, "value", amount(heading, figure->status, figure->count, figure->value));
	json_put(event, "self",
		 amount(heading, figure->status, figure->self_count, figure->self_value));
	json_put(event, "unit", json_text(heading->unit));
	json_put(event, "coverage", json_number(figure->coverage));
	json_put(event, "status", json_string_nocheck(status_name(figure->status)));
	if (figure->doubt > 0)
		json_put(event, "doubt",
			 amount(heading, figure->status, (uint64_t)figure->doubt, figure->doubt));
	if (spread)
		json_put(event, "spread",
			 status_has_value(figure->status) ? json_number(figure->spread)
							  : json_null());
	return event;
}

static json_t *metric_json(const struct heading *heading, const struct figure *figure)
{
	json_t *metric = json_object();

	json_put(metric, "value", json_number(figure->value));
	json_put(metric, "unit", json_text(heading->unit));
	json_put(metric, "status", json_string_nocheck(status_name(figure->status)));
	if (figure->doubt > 0)
		json_put(metric, "doubt", json_number(figure->doubt));
	if (figure->over_threshold)
		json_put(metric, "over_threshold", json_true());
	return metric;
}

void json_put_task(json_t *object, const struct row_task *task)
{
	uint64_t started = task->id.tid ? task->id.thread_start : task->id.process_start;

	json_put(object, "pid", task->id.pid ? json_integer(task->id.pid) : json_null());
	json_put(object, "tid", task->id.tid ? json_integer(task->id.tid) : json_null());
	json_put(object, "comm", json_text(task->comm));
	json_put(object, "started",
		 started ? json_number((double)started / NS_PER_SEC) : json_null());
}

json_t *json_row_head(const struct report *report, const struct row *row)
{
	json_t *line = json_object();
	bool real = row->cgroup && cgroup_is_real(row->cgroup);

	json_put(line, "time", json_number(report->time));
	json_put(line, "timestamp", json_string_nocheck(time_rfc3339(report->end_wall_ns).text));
	json_put(line, "seconds", json_number(report->seconds));
	json_put(line, "cgroup", json_text(row->name));
	json_put(line, "id", real ? json_integer((json_int_t)row->cgroup->id) : json_null());
	json_put(line, "removed", json_boolean(real && row->cgroup->removed_ns));
	if (row->untraced)
		json_put(line, "untraced_switch", json_true());
	if (!row->cgroup)
		json_put(line, "group_by", json_text(report->group_by));
	json_put(line, "place", json_text(row->place->name));
	json_put(line, "cpus", json_integer(row->cpus));
	if (report->runs > 1)
		json_put(line, "runs", json_integer(report->runs));
	json_put(line, "labels", json_labels(&row->labels));
	if (row->task)
		json_put_task(line, row->task);
	return line;
}

static json_t *row_json(const struct report *report, const struct row *row,
			const struct stat_style *style)
{
	json_t *line = json_row_head(report, row), *events = json_object(),
	       *metrics = json_object();

	for (size_t i = 0; i < report->events + report->metrics; i++) {
		const struct heading *heading = &report->headings[i];

		if (i >= report->events)
			json_put_named(metrics, heading->name,
				       metric_json(heading, &row->figures[i]));
		else if (!style->metrics_only)
			json_put_named(events, heading->name,
				       event_json(heading, &row->figures[i], report->runs > 1));
	}
	if (style->summary)
		json_put(line, "summary", json_true());
	json_put(line, "events", events);
	json_put(line, "metrics", metrics);
	return line;
}

void render_stat_json(const struct output *output, struct report *report,
		      const struct stat_style *style)
{
	vec_each(row, &report->rows)
		json_write_line(output->file, row_json(report, row, style));
}
