/* blame's table for people: a sentence, then each victim with its causes below it. */
#include "base/clock.h"
#include "render/blame.h"
#include "render/blame_slowdown.h"
#include "render/figure.h"
#include "render/grid.h"
#include "render/twins.h"
#include "rows/cause_tasks.h"
#include "rows/task_rows.h"

enum { USUAL_CAUSES = 4, USUAL_TASKS = 3, MOST_SENTENCES = 3 };
enum { WANTED_NAME = 32, NARROWEST_NAME = 16 };

struct table {
	struct report *report;
	struct grid grid;
	struct twins twins;
	bool partial;
};

static void add_duration(struct grid *grid, uint64_t ns)
{
	grid_cell(grid, STYLE_PLAIN, number_human((double)ns, "ns").text);
}

/* On a narrow terminal the least telling figures go first, and then the middles of names. */
static void add_columns(struct grid *grid, const struct report *report)
{
	bool culprits = report->request.shape.culprits;

	grid_column(grid, GRID_NAME, .title = culprits ? "CULPRIT, VICTIMS" : "VICTIM, CAUSES");
	grid_column(grid, .title = "WAIT");
	grid_column(grid, .title = "OF TIME", .drop = 1);
	grid_column(grid, .title = "SHARE");
	grid_column(grid, .title = ">10ms");
	slowdown_add_columns(grid, report);
	if (!blame_has_lengths(report))
		return;
	grid_column(grid, .title = "WAITS", .drop = 2);
	grid_column(grid, .title = "P50", .drop = 3);
	grid_column(grid, .title = "P99");
	grid_column(grid, .title = "MAX");
}

static void add_part(struct grid *grid, const char *indent, const char *name,
		     const uint64_t by_length[WAIT_CLASSES], uint64_t whole)
{
	grid_row(grid);
	grid_format(grid, STYLE_PLAIN, "%s%s", indent, name);
	add_duration(grid, wait_sum(by_length, 0));
	grid_cell(grid, STYLE_PLAIN, "");
	grid_cell(grid, STYLE_PLAIN, blame_percent(wait_sum(by_length, 0), (double)whole).text);
	add_duration(grid, wait_sum(by_length, FIRST_LONG_WAIT_CLASS));
}

static void add_tasks(struct table *table, const struct row *row, const struct row_cause *cause,
		      uint64_t whole)
{
	struct cause_tasks tasks = cause_tasks_of(
		table->report, row, cause, table->report->request.shape.tasks.limit ?: USUAL_TASKS);

	vec_each(task, &tasks) {
		char *title = row_task_title(&task->task);

		add_part(&table->grid, "    ", title, task->by_length, whole);
		free(title);
	}
	vec_free(&tasks);
}

/* Causes under 1% are merged into "others" too, unless that would merge only one. */
static size_t usual_causes(const struct row_waits *waits)
{
	size_t count = 1;

	while (count < MIN(waits->len, USUAL_CAUSES) &&
	       waits->causes[count].wait >= waits->wait / 100)
		count++;
	return count + 1 == waits->len ? waits->len : count;
}

static void add_causes(struct table *table, const struct row *row, const struct row_waits *waits,
		       size_t limit)
{
	struct row_waits cut = row_waits_cut(waits, limit ?: usual_causes(waits), true);

	for (const struct row_cause *cause = cut.causes; cause < cut.causes + cut.len; cause++) {
		char *text = blame_cause_text(table->report, cause);

		add_part(&table->grid, "  ", text, cause->by_length, waits->wait);
		slowdown_add_cells(&table->grid, table->report, cause);
		add_tasks(table, row, cause, waits->wait);
		free(text);
	}
	free(cut.causes);
}

static void add_lengths(struct grid *grid, const struct row_waits *waits)
{
	grid_cell(grid, STYLE_PLAIN, number_count(waits->count).text);
	if (waits->count) {
		add_duration(grid, waits->p50);
		add_duration(grid, waits->p99);
	} else {
		grid_cell(grid, STYLE_PLAIN, MARK_NOT_COUNTED);
		grid_cell(grid, STYLE_PLAIN, MARK_NOT_COUNTED);
	}
	add_duration(grid, waits->longest);
}

static void add_row(struct table *table, struct row *row, size_t limit)
{
	const struct row_waits *waits = row_waits(table->report, row);
	const struct figure wait = { waits->status, .value = (double)waits->wait };
	const char *place = row->place->kind == PLACE_ALL ? "" : row->place->name;
	struct grid *grid = &table->grid;

	grid_row(grid);
	grid_format(grid, STYLE_STRONG, "%s%s%s%s", place, *place ? " " : "",
		    row_short_name(table->report, row),
		    twin_mark(&table->twins, table->report, row).text);
	grid_cell(grid, STYLE_PLAIN, figure_text(&(struct heading){ .unit = "ns" }, &wait).text);
	if (!status_has_value(waits->status))
		return;
	table->partial |= waits->status == STATUS_PARTIAL;
	grid_cell(grid, STYLE_PLAIN,
		  blame_percent(waits->wait, table->report->seconds * NS_PER_SEC).text);
	grid_cell(grid, STYLE_PLAIN, "");
	add_duration(grid, wait_sum(waits->by_length, FIRST_LONG_WAIT_CLASS));
	if (blame_has_lengths(table->report))
		add_lengths(grid, waits);
	add_causes(table, row, waits, limit);
}

static void put_nothing(FILE *file, const struct report *report)
{
	const struct shape *shape = &report->request.shape;
	const char *noun = topic_at(shape->topic)->noun;

	if (report->request.selection)
		fputs("No cgroup was selected.\n", file);
	else if (!shape->topic)
		fputs(shape->culprits ? "No cgroup kept another waiting for a CPU.\n"
				      : "No task waited for a CPU.\n",
		      file);
	else
		fprintf(file, "No cgroup %s time to %s.\n",
			shape->culprits ? "made another lose" : "lost", noun);
}

/*
 * A sentence for each of a few selected rows; otherwise only for the worst, which is the first.
 * Returns the first of their pointers, or NULL.
 */
static char *put_sentences(FILE *file, struct report *report, size_t shown,
			   const struct stat_style *style)
{
	size_t left = report->request.selection && shown <= MOST_SENTENCES ? shown : 1;
	char *pointer = NULL;

	if (!shown)
		put_nothing(file, report);
	vec_each(row, &report->rows) {
		char *sentence;

		if (!left || !blame_shows(report, row))
			continue;
		left--;
		sentence = blame_sentence(report, row);
		fprintf(file, "%s\n", sentence);
		free(sentence);
		pointer = pointer ?: blame_pointer(report, row, style);
	}
	return pointer;
}

void render_blame_table(const struct output *output, struct report *report,
			const struct stat_style *style)
{
	struct table table = { report, .grid = { output->width, .wanted = WANTED_NAME,
						 .narrowest = NARROWEST_NAME } };
	FILE *file = output->file;
	char *pointer = NULL;
	size_t shown = 0;

	twins_find(&table.twins, report);
	add_columns(&table.grid, report);
	vec_each(row, &report->rows) {
		if (blame_shows(report, row)) {
			add_row(&table, row, style->causes);
			shown++;
		}
	}
	fputs(style->first && !style->one_command ? "" : "\n", file);
	if (report->places == PLACE_ALL)
		pointer = put_sentences(file, report, shown, style);
	fputs(style->timed ? "" : "\n", file);
	put_report_time(file, report, style);
	fprintf(file, "%.3f s on %d CPU%s\n", report->seconds, report->cpus,
		report->cpus == 1 ? "" : "s");
	if (shown)
		grid_print(&table.grid, output);
	if (report->hidden && shown == report->rows.len)
		fputs("--limit N shows more\n", file);
	if (table.partial)
		fprintf(file, MARK_PARTIAL " partial: %sa CPU or some of the time is missing\n",
			report->request.shape.topic ? "a reason, " : "");
	if (pointer)
		fprintf(file, "%s\n", pointer);
	free(pointer);
	grid_free(&table.grid);
	twins_free(&table.twins);
}
