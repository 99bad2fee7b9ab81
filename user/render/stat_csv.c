/* --format csv: one line for each interval, cgroup, place and event or metric. */
#include <inttypes.h>

#include "render/csv.h"
#include "render/stat.h"

static const enum label shown_labels[] = { LABEL_CONTAINER, LABEL_POD, LABEL_NAMESPACE };

static void write_amount(FILE *file, bool known, bool integral, uint64_t count, double value)
{
	fputc(',', file);
	if (known && integral)
		fprintf(file, "%" PRIu64, count);
	else if (known)
		fprintf(file, "%.12g", value);
}

const char *csv_task_titles(const struct report *report)
{
	return report->request.shape.tasks.level ? ",pid,tid,comm" : "";
}

void csv_put_task(FILE *file, const struct row_task *task)
{
	const struct row_task none = { 0 }, *shown = task ?: &none;

	write_amount(file, shown->id.pid, true, shown->id.pid, 0);
	write_amount(file, shown->id.tid, true, shown->id.tid, 0);
	csv_next_text(file, shown->comm);
}

static void write_line(FILE *file, const struct report *report, const struct row *row, size_t index,
		       bool summary)
{
	const struct heading *heading = &report->headings[index];
	const struct figure *figure = &row->figures[index];
	bool real = row->cgroup && cgroup_is_real(row->cgroup), event = index < report->events;
	bool known = status_has_value(figure->status);

	if (summary)
		fputs("summary", file);
	else
		fprintf(file, "%.9f", report->time);
	csv_next_text(file, row->name);
	write_amount(file, real, true, real ? row->cgroup->id : 0, 0);
	fprintf(file, ",%s,%s,%d,%s", real && row->cgroup->removed_ns ? "true" : "false",
		row->place->name, row->cpus, event ? "event" : "metric");
	csv_next_text(file, heading->name);
	write_amount(file, known, heading->integral, figure->count, figure->value);
	write_amount(file, known && event, heading->integral, figure->self_count,
		     figure->self_value);
	csv_next_text(file, heading->unit);
	fprintf(file, ",%.6g,%s", figure->coverage, status_name(figure->status));
	write_amount(file, known && event && report->runs > 1, false, 0, figure->spread);
	for (size_t i = 0; i < ARRAY_SIZE(shown_labels); i++)
		csv_next_text(file, row->labels.value[shown_labels[i]]);
	write_amount(file, known, heading->integral, (uint64_t)figure->doubt, figure->doubt);
	fprintf(file, ",%s", time_rfc3339(report->end_wall_ns).text);
	if (report->request.shape.tasks.level)
		csv_put_task(file, row->task);
	fputc('\n', file);
}

void render_stat_csv(const struct output *output, struct report *report,
		     const struct stat_style *style)
{
	if (style->first) {
		fputs("time,cgroup,id,removed,place,cpus,type,name,value,self,unit,coverage,status,"
		      "spread",
		      output->file);
		for (size_t i = 0; i < ARRAY_SIZE(shown_labels); i++)
			csv_next_text(output->file, label_name(shown_labels[i]));
		fprintf(output->file, ",doubt,timestamp%s\n", csv_task_titles(report));
	}
	vec_each(row, &report->rows)
		for (size_t i = style->metrics_only ? report->events : 0;
		     i < report->events + report->metrics; i++)
			write_line(output->file, report, row, i, style->summary);
}
