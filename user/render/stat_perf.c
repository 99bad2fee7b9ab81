/* The layouts of `perf stat -x` and `-j`. They have the same fields, in the same order. */
#include <inttypes.h>
#include <stdarg.h>

#include "base/clock.h"
#include "base/log.h"
#include "render/csv.h"
#include "render/figure.h"
#include "render/json.h"
#include "render/stat.h"

struct line {
	FILE *file;
	const struct report *report;
	const struct stat_style *style;
	const char *separator; /* NULL for JSON */
	bool started;
};

static void write_json_text(FILE *file, const char *text)
{
	json_t *string = json_text(text);

	json_dumpf(string, file, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(string);
}

static void begin_field(struct line *line, const char *key)
{
	if (line->separator) {
		fputs(line->started ? line->separator : "", line->file);
	} else {
		fputs(line->started ? ", " : "{", line->file);
		write_json_text(line->file, key);
		fputs(" : ", line->file);
	}
	line->started = true;
}

static void text_field(struct line *line, const char *key, const char *text)
{
	begin_field(line, key);
	if (line->separator)
		csv_write_text(line->file, text, line->separator);
	else
		write_json_text(line->file, text);
}

static PRINTF_LIKE(3) void number_field(struct line *line, const char *key, const char *format, ...)
{
	va_list args;

	begin_field(line, key);
	va_start(args, format);
	vfprintf(line->file, format, args);
	va_end(args);
}

/* perf's JSON has counts and metrics as strings with six decimals. */
static void value_field(struct line *line, const char *key, double value, int csv_decimals)
{
	if (line->separator)
		number_field(line, key, "%.*f", csv_decimals, value);
	else
		number_field(line, key, "\"%f\"", value);
}

static void empty_fields(struct line *line, int count)
{
	while (line->separator && count--)
		begin_field(line, "");
}

static void end_line(struct line *line)
{
	fputs(line->separator ? "\n" : "}\n", line->file);
	line->started = false;
}

static bool counts_cpus(const struct place *place)
{
	return place->kind != PLACE_ALL && place->kind != PLACE_CPU;
}

static bool names_tasks(const struct report *report)
{
	return report->request.shape.tasks.level && !report->request.shape.tasks.summed;
}

/* With -p or -t, perf has no field for the cgroup either. */
static bool names_cgroups(const struct line *line)
{
	return !line->style->one_command && !line->report->request.shape.tasks.listed;
}

static void write_task(struct line *line, const struct row_task *task)
{
	char *name = task->id.pid ? xasprintf("%s-%u", task->comm, task->id.tid ?: task->id.pid)
				  : xstrdup(task->comm);

	text_field(line, "thread", name);
	free(name);
}

/* An [uncore] row is of one socket even when the others are of all CPUs, which have no field. */
static void write_when_and_where(struct line *line, const struct row *row)
{
	enum place_kind kind = line->report->places;

	if (line->style->timed)
		number_field(line, "interval", "%.9f", line->report->time);
	if (line->style->summary && line->separator && !line->style->unmarked_summary)
		text_field(line, "", "summary");
	if (names_tasks(line->report))
		write_task(line, row->task ?: &(struct row_task){ .comm = row->name });
	if (kind == PLACE_ALL)
		return;
	text_field(line, place_kind_name(row->place->kind),
		   row->place->name + (kind == PLACE_CPU && !line->separator ? strlen("CPU") : 0));
	if (counts_cpus(row->place))
		number_field(line, "aggregate-number", "%d", row->cpus);
}

static void write_cgroup(struct line *line, const struct row *row)
{
	bool trim = row->cgroup && row->cgroup->parent;
	char *name;

	if (!names_cgroups(line))
		return;
	if (line->report->places != PLACE_ALL || row->place->kind == PLACE_ALL) {
		text_field(line, "cgroup", row->name + trim);
		return;
	}
	name = xasprintf("%s %s", row->name, row->place->name);
	text_field(line, "cgroup", name);
	free(name);
}

static void write_count(struct line *line, const struct heading *heading,
			const struct figure *figure)
{
	const char *key = "counter-value";

	if (figure->status == STATUS_NOT_SUPPORTED)
		text_field(line, key, "<not supported>");
	else if (figure->status == STATUS_NOT_COUNTED)
		text_field(line, key, "<not counted>");
	else if (heading->clock)
		value_field(line, key, figure->value / NS_PER_MS, 2);
	else if (!heading->integral)
		value_field(line, key, figure->value, 2);
	else
		number_field(line, key, line->separator ? "%" PRIu64 : "\"%" PRIu64 ".000000\"",
			     figure->count);
	text_field(line, "unit", heading->clock ? "msec" : heading->unit);
}

static void write_event(struct line *line, const struct row *row, size_t index)
{
	const struct heading *heading = &line->report->headings[index];
	const struct figure *figure = &row->figures[index];

	write_when_and_where(line, row);
	write_count(line, heading, figure);
	text_field(line, "event", heading->name);
	write_cgroup(line, row);
	if (line->report->runs > 1)
		number_field(line, "variance", line->separator ? "%.2f%%" : "%.2f",
			     figure->spread * 100);
	number_field(line, "event-runtime", "%" PRIu64, figure->running_ns);
	number_field(line, "pcnt-running", "%.2f", figure->coverage * 100);
	if (figure->remark.unit || !line->separator)
		value_field(line, "metric-value", figure->remark.value, 3);
	else
		empty_fields(line, 1);
	text_field(line, "metric-unit", figure->remark.unit ? figure->remark.unit : "");
	end_line(line);
}

static void write_metric_value(struct line *line, const char *key, const struct figure *figure)
{
	if (status_has_value(figure->status))
		value_field(line, key, figure->value, 3);
	else
		text_field(line, key, "");
}

static void write_metric(struct line *line, const struct row *row, size_t index)
{
	const struct heading *heading = &line->report->headings[index];
	char *unit = xasprintf("%s%s%s", heading->unit, *heading->unit ? "  " : "", heading->name);

	write_when_and_where(line, row);
	empty_fields(line, 3);
	write_cgroup(line, row);
	empty_fields(line, line->report->runs > 1 ? 3 : 2);
	write_metric_value(line, "metric-value", &row->figures[index]);
	text_field(line, "metric-unit", unit);
	end_line(line);
	free(unit);
}

static void write_metric_header(struct line *line)
{
	const struct report *report = line->report;

	if (line->style->timed)
		text_field(line, "", "time");
	if (names_tasks(report))
		text_field(line, "", "thread");
	if (report->places != PLACE_ALL)
		text_field(line, "", place_kind_name(report->places));
	if (report->places != PLACE_ALL && report->places != PLACE_CPU)
		text_field(line, "", "cpus");
	if (names_cgroups(line))
		text_field(line, "", "cgroup");
	for (size_t i = 0; i < report->metrics; i++)
		text_field(line, "", report->headings[report->events + i].name);
	end_line(line);
}

static void write_metrics_only(struct line *line)
{
	const struct report *report = line->report;

	if (line->separator && line->style->first)
		write_metric_header(line);
	vec_each(row, &report->rows) {
		write_when_and_where(line, row);
		write_cgroup(line, row);
		for (size_t i = report->events; i < report->events + report->metrics; i++)
			write_metric_value(line, report->headings[i].name, &row->figures[i]);
		end_line(line);
	}
}

/* Implied metrics are left out: they stand beside their events, as remarks. */
static void write_rows(struct line *line, const struct row *rows, size_t count)
{
	const struct report *report = line->report;

	for (size_t i = 0; i < report->events + report->metrics; i++)
		for (const struct row *row = rows; row < rows + count; row++)
			if (i < report->events)
				write_event(line, row, i);
			else if (!report->headings[i].implied)
				write_metric(line, row, i);
}

/* These layouts have no field for it. */
static void warn_of_doubt(const struct report *report)
{
	vec_each(row, &report->rows) {
		char *text = doubt_text(report, row);

		if (text)
			log_warn("%s%s", text,
				 row->untraced ? ": the kernel did not trace a switch" : "");
		else if (row->untraced)
			log_debug("an untraced switch leaves under 1%% of %s in doubt", row->name);
		free(text);
	}
}

static void write_report(struct line *line)
{
	const struct report *report = line->report;
	const struct row *rows = report->rows.at;

	warn_of_doubt(report);
	if (line->style->metrics_only) {
		write_metrics_only(line);
		return;
	}
	/* With -A, perf goes through the CPUs within each event; otherwise the other way round. */
	for (size_t first = 0, end = 0; first < report->rows.len; first = end) {
		for (end++; report->places == PLACE_CPU && end < report->rows.len &&
			    rows[end].name == rows[first].name;)
			end++;
		write_rows(line, rows + first, end - first);
	}
}

void render_perf_csv(const struct output *output, struct report *report,
		     const struct stat_style *style)
{
	write_report(&(struct line){ output->file, report, style, .separator = style->separator });
}

void render_perf_json(const struct output *output, struct report *report,
		      const struct stat_style *style)
{
	write_report(&(struct line){ output->file, report, style, .separator = NULL });
}
