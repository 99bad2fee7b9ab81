/* --format json: one line for each interval, cgroup and place. */
#include "base/clock.h"
#include "render/json.h"
#include "render/stat.h"

static void put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new_nocheck(object, key, value);
}

/* Events and metrics are named by the user, who may type any bytes. */
static void put_named(json_t *object, const char *name, json_t *value)
{
	json_t *key = json_text(name);

	put(object, json_string_value(key), value);
	json_decref(key);
}

static json_t *amount(const struct heading *heading, enum status status, uint64_t count,
		      double value)
{
	bool exact = heading->integral && status_has_value(status) && count <= INT64_MAX;

	return exact ? json_integer((json_int_t)count) : json_number(value);
}

static json_t *event_json(const struct heading *heading, const struct figure *figure, bool spread)
{
	json_t *event = json_object();

	put(event, "value", amount(heading, figure->status, figure->count, figure->value));
	put(event, "self", amount(heading, figure->status, figure->self_count, figure->self_value));
	put(event, "unit", json_text(heading->unit));
	put(event, "coverage", json_number(figure->coverage));
	put(event, "status", json_string_nocheck(status_name(figure->status)));
	if (figure->doubt > 0)
		put(event, "doubt",
		    amount(heading, figure->status, (uint64_t)figure->doubt, figure->doubt));
	if (spread)
		put(event, "spread",
		    status_has_value(figure->status) ? json_number(figure->spread) : json_null());
	return event;
}

static json_t *metric_json(const struct heading *heading, const struct figure *figure)
{
	json_t *metric = json_object();

	put(metric, "value", json_number(figure->value));
	put(metric, "unit", json_text(heading->unit));
	put(metric, "status", json_string_nocheck(status_name(figure->status)));
	if (figure->doubt > 0)
		put(metric, "doubt", json_number(figure->doubt));
	if (figure->over_threshold)
		put(metric, "over_threshold", json_true());
	return metric;
}

void json_put_task(json_t *object, const struct row_task *task)
{
	uint64_t started = task->id.tid ? task->id.thread_start : task->id.process_start;

	put(object, "pid", task->id.pid ? json_integer(task->id.pid) : json_null());
	put(object, "tid", task->id.tid ? json_integer(task->id.tid) : json_null());
	put(object, "comm", json_text(task->comm));
	put(object, "started", started ? json_number((double)started / NS_PER_SEC) : json_null());
}

json_t *json_row_head(const struct report *report, const struct row *row)
{
	json_t *line = json_object();
	bool real = row->cgroup && cgroup_is_real(row->cgroup);

	put(line, "time", json_number(report->time));
	put(line, "timestamp", json_string_nocheck(time_rfc3339(report->end_wall_ns).text));
	put(line, "seconds", json_number(report->seconds));
	put(line, "cgroup", json_text(row->name));
	put(line, "id", real ? json_integer((json_int_t)row->cgroup->id) : json_null());
	put(line, "removed", json_boolean(real && row->cgroup->removed_ns));
	if (row->untraced)
		put(line, "untraced_switch", json_true());
	if (!row->cgroup)
		put(line, "group_by", json_text(report->group_by));
	put(line, "place", json_text(row->place->name));
	put(line, "cpus", json_integer(row->cpus));
	if (report->runs > 1)
		put(line, "runs", json_integer(report->runs));
	put(line, "labels", json_labels(&row->labels));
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
			put_named(metrics, heading->name, metric_json(heading, &row->figures[i]));
		else if (!style->metrics_only)
			put_named(events, heading->name,
				  event_json(heading, &row->figures[i], report->runs > 1));
	}
	if (style->summary)
		put(line, "summary", json_true());
	put(line, "events", events);
	put(line, "metrics", metrics);
	return line;
}

void render_stat_json(const struct output *output, struct report *report,
		      const struct stat_style *style)
{
	vec_each(row, &report->rows)
		json_write_line(output->file, row_json(report, row, style));
}
