/* --baseline for scripts: a line of JSON for each row, or of CSV for each figure and cause. */
#include <math.h>

#include "render/blame.h"
#include "render/changes.h"
#include "render/csv.h"

static json_t *change_json(double now, double before)
{
	return json_pack("{so so so}", "value", json_number(now), "baseline", json_number(before),
			 "change", json_number(now - before));
}

static json_t *figures_json(const struct report *report, const struct row_change *row, size_t first,
			    size_t end)
{
	json_t *figures = json_object();

	for (size_t i = first; i < end; i++) {
		const struct figure_change *figure = &row->figures[i];
		json_t *each = change_json(figure->now, figure->before);

		json_put_named(each, "unit", json_text(report->headings[i].unit));
		json_put_named(each, "status", json_text(status_name(figure->status)));
		if (figure->doubt > 0)
			json_put_named(each, "doubt", json_number(figure->doubt));
		json_put_named(figures, report->headings[i].name, each);
	}
	return figures;
}

static void put_waits(json_t *line, const struct changes *changes, const struct row_change *row)
{
	json_t *causes = json_array();

	vec_each(each, &row->causes) {
		json_t *cause = change_json(each->now, each->before);

		json_put_named(cause, "kind", json_text(cause_kind(each->cause)));
		json_put_named(cause, "name", json_text(cause_change_name(row, each)));
		json_array_append_new(causes, cause);
	}
	if (blame_has_lengths(changes->now))
		json_put_named(line, "p99", change_json(row->p99_now, row->p99_before));
	json_put_named(line, changes->now->request.shape.culprits ? "victims" : "causes", causes);
}

void render_changes_json(const struct output *output, const struct changes *changes,
			 const struct stat_style *style)
{
	const struct report *now = changes->now, *before = changes->before;

	vec_each(row, &changes->rows) {
		json_t *line = json_object();

		json_put_named(line, "timestamp", json_text(time_rfc3339(now->end_wall_ns).text));
		json_put_named(line, "seconds", json_number(now->seconds));
		json_put_named(line, "baseline_timestamp",
			       json_text(time_rfc3339(before->end_wall_ns).text));
		json_put_named(line, "baseline_seconds", json_number(before->seconds));
		json_put_named(line, "name", json_text(row->name));
		json_put_named(line, "presence", json_text(change_presence(row)));
		json_put_named(line, "place", json_text(row->either->place->name));
		json_put_named(line, "labels", json_labels(&row->either->labels));
		json_put_named(line, "events",
			       figures_json(now, row, 0, style->metrics_only ? 0 : now->events));
		json_put_named(line, "metrics",
			       figures_json(now, row, now->events, now->events + now->metrics));
		if (changes->with_causes)
			put_waits(line, changes, row);
		json_write_line(output->file, line);
	}
}

static void write_line(FILE *file, const struct changes *changes, const struct row_change *row,
		       const char *const what[3], const struct figure_change *figure)
{
	const char *const texts[] = {
		row->name, change_presence(row), row->either->place->name, what[0], what[1], what[2]
	};
	const double numbers[] = { figure->now, figure->before, figure->now - figure->before,
				   figure->doubt };

	fputs(time_rfc3339(changes->now->end_wall_ns).text, file);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		fputc(',', file);
		csv_write_text(file, texts[i] ?: "", ",");
	}
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		fprintf(file, isfinite(numbers[i]) ? ",%.12g" : ",", numbers[i]);
	fprintf(file, ",%s\n", status_name(figure->status));
}

void render_changes_csv(const struct output *output, const struct changes *changes,
			const struct stat_style *style)
{
	const struct report *now = changes->now;

	fputs("timestamp,name,presence,place,type,figure,unit,value,baseline,change,doubt,status\n",
	      output->file);
	vec_each(row, &changes->rows) {
		for (size_t i = style->metrics_only ? now->events : 0;
		     i < now->events + now->metrics; i++)
			write_line(output->file, changes, row,
				   (const char *[]){ i < now->events ? "event" : "metric",
						     now->headings[i].name, now->headings[i].unit },
				   &row->figures[i]);
		vec_each(each, &row->causes)
			write_line(output->file, changes, row,
				   (const char *[]){ cause_kind(each->cause),
						     cause_change_name(row, each), "ns" },
				   &(struct figure_change){ each->now, each->before, 0,
							    row->figures[0].status });
	}
}
