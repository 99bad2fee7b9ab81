/* The table for people: a tree of cgroups, or a list of figures if there is only one cgroup. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/escape.h"
#include "render/figure.h"
#include "render/grid.h"
#include "render/stat.h"
#include "render/tree_lines.h"
#include "render/twins.h"

#define SHOWN_AS_ZERO 0.05

enum { LEVELS_IN_A_FILE = 64, DOUBTS_SHOWN = 3, LIST_FIGURE_WIDTH = 14 };

struct table {
	const struct output *output;
	const struct report *report;
	const struct stat_style *style;
	struct twins twins;
	struct grid grid;
	VEC(size_t) figures; /* one for each column after the name */
};

static enum style style_of(const struct figure *figure)
{
	if (figure->over_threshold)
		return STYLE_ALERT;
	if (figure->status == STATUS_PARTIAL)
		return STYLE_CAUTION;
	return !status_has_value(figure->status) || figure->value == 0 ? STYLE_FAINT : STYLE_PLAIN;
}

static bool has_spread(const struct report *report, const struct row *row, size_t figure)
{
	return report->runs > 1 && figure < report->events &&
	       status_has_value(row->figures[figure].status);
}

static struct number_text cell_text(const struct report *report, const struct row *row,
				    size_t index)
{
	struct number_text cell = figure_text(&report->headings[index], &row->figures[index]);
	size_t len = strlen(cell.text);

	if (has_spread(report, row, index))
		snprintf(cell.text + len, sizeof(cell.text) - len, " +-%4.1f%%",
			 row->figures[index].spread * 100);
	return cell;
}

/* Whether any row has a value under the heading that is at least `least`. */
static bool any_value(const struct report *report, size_t figure, double least)
{
	vec_each(row, &report->rows)
		if (row->figures[figure].value >= least)
			return true;
	return false;
}

static bool is_shown(const struct table *table, size_t figure)
{
	const struct heading *heading = &table->report->headings[figure];

	if (heading->optional && !any_value(table->report, figure, 0))
		return false;
	if (figure < table->report->events)
		return !table->style->metrics_only;
	return !heading->implied || !heading->unsupported;
}

/*
 * Rates go first. Then optional columns go from the right, those that are all 0 before the others.
 * A metric above 0 stays: it says that something is held back.
 */
static int drop_priority(const struct table *table, size_t figure)
{
	const struct report *report = table->report;
	int position = (int)table->grid.columns.len;

	if (report->headings[figure].rate && !table->style->metrics_only)
		return GRID_SPARE;
	if (!report->headings[figure].optional)
		return 0;
	if (!any_value(report, figure, SHOWN_AS_ZERO))
		return GRID_SPARE / 2 + position;
	return figure < report->events ? position : 0;
}

static void add_column(struct table *table, size_t figure)
{
	const char *name = table->report->headings[figure].name;

	if (!is_shown(table, figure))
		return;
	grid_column(&table->grid, .title = name, .short_title = short_name(name),
		    .drop = drop_priority(table, figure));
	vec_push(&table->figures, figure);
}

/* Metrics first, as they are the answers; then events; then rates. */
static void add_figure_columns(struct table *table)
{
	const struct report *report = table->report;
	size_t end = report->events + report->metrics;

	for (size_t i = report->events; i < end; i++)
		if (!report->headings[i].rate && !report->headings[i].optional)
			add_column(table, i);
	for (size_t i = report->events; i < end; i++)
		if (report->headings[i].optional)
			add_column(table, i);
	for (size_t i = 0; i < end; i++)
		if (i < report->events || report->headings[i].rate)
			add_column(table, i);
}

static const char *first_title(const struct report *report)
{
	const struct task_shape *tasks = &report->request.shape.tasks;

	if (tasks->listed)
		return tasks->level == TASKS_THREADS ? "thread" : "process";
	return report->group_by ?: "cgroup";
}

static void add_name_column(struct table *table)
{
	char *title = xstrdup(first_title(table->report));

	for (char *at = title; *at; at++)
		*at = (char)toupper(*at);
	table->grid.elastic = grid_column(&table->grid, GRID_NAME, .title = title);
	free(title);
}

static void add_name(const struct table *table, struct grid *grid, enum style style,
		     const struct row *row)
{
	struct time_text mark = twin_mark(&table->twins, table->report, row);

	if (!row->task && row->cgroup && row->cgroup->removed_ns)
		grid_format(grid, style, "%s%s", row->title, *mark.text ? mark.text : " (gone)");
	else
		grid_cell(grid, style, row->title);
}

/* The width of the column of places with its gap, or 0 if there is none. */
static size_t add_place_column(struct table *table)
{
	size_t width = 0;

	vec_each(row, &table->report->rows)
		if (row->place->kind != PLACE_ALL)
			width = MAX(width, MAX(strlen(row->place->name), strlen("PLACE")) + 2);
	if (width)
		grid_column(&table->grid, GRID_TEXT, .title = "PLACE");
	return width;
}

static void put_tree(struct table *table)
{
	const struct report *report = table->report;
	struct grid *grid = &table->grid;
	int most_levels = grid->room ? (int)grid->room / 12 : LEVELS_IN_A_FILE;
	size_t places = add_place_column(table);
	bool utf8 = locale_is_utf8();
	uint64_t trunks = 0;

	add_name_column(table);
	add_figure_columns(table);
	vec_each(row, &report->rows) {
		uint64_t bit = UINT64_C(1) << MIN(row->level, TREE_LAST_BIT);

		trunks = row->last ? trunks & ~bit : trunks | bit;
		grid_row(grid);
		if (places)
			grid_cell(grid, STYLE_PLAIN, row->place->name);
		tree_add_lines(grid, STYLE_FAINT, (struct tree_position){ row->level, trunks },
			       most_levels, utf8);
		add_name(table, grid,
			 row->cgroup && !cgroup_is_real(row->cgroup) ? STYLE_FAINT : STYLE_PLAIN,
			 row);
		vec_each(figure, &table->figures)
			grid_cell(grid, style_of(&row->figures[*figure]),
				  cell_text(report, row, *figure).text);
	}
	grid->folds = true;
	grid->narrowest = (grid->room - MIN(grid->room, places)) * 2 / 5;
	grid_print(grid, table->output);
	vec_free(&table->figures);
}

static struct number_text every_digit(uint64_t count, bool grouped)
{
	struct number_text number = { "" };
	char digits[24];
	int len = snprintf(digits, sizeof(digits), "%" PRIu64, count), at = 0;

	for (int i = 0; i < len; i++) {
		if (grouped && i && (len - i) % 3 == 0)
			number.text[at++] = ',';
		number.text[at++] = digits[i];
	}
	return number;
}

/* With a line for each figure, there is room for every digit of a count. */
static void add_list_line(struct table *table, const struct row *row, size_t index)
{
	const struct heading *heading = &table->report->headings[index];
	const struct figure *figure = &row->figures[index];
	struct number_text cell = figure_text(heading, figure);
	bool unit_shown = !strcmp(heading->unit, "ns") || !strcmp(heading->unit, "%") ||
			  !strcmp(heading->unit, "B");
	struct grid *grid = &table->grid;

	if (heading->integral && !*heading->unit && figure->status == STATUS_OK)
		cell = every_digit(figure->count, table->style->grouped_digits);
	grid_row(grid);
	grid_cell(grid, style_of(figure), cell.text);
	if (*heading->unit && !unit_shown && strcasecmp(heading->unit, heading->name) != 0)
		grid_format(grid, STYLE_PLAIN, "%s (%s)", heading->name, heading->unit);
	else
		grid_cell(grid, STYLE_PLAIN, heading->name);
	if (has_spread(table->report, row, index)) {
		snprintf(cell.text, sizeof(cell.text), "  +-%.1f%%", figure->spread * 100);
		grid_suffix(grid, STYLE_PLAIN, cell.text);
	}
}

static void put_list(struct table *table)
{
	const struct report *report = table->report;
	struct grid title = { .room = table->output->width };

	if (!table->style->one_command) {
		grid_column(&title, .kind = GRID_NAME);
		grid_row(&title);
		add_name(table, &title, STYLE_STRONG, &report->rows.at[0]);
		grid_print(&title, table->output);
	}
	grid_column(&table->grid, .least = LIST_FIGURE_WIDTH);
	grid_column(&table->grid, .kind = GRID_TEXT);
	for (size_t i = 0; i < report->events + report->metrics; i++)
		if (is_shown(table, i))
			add_list_line(table, &report->rows.at[0], i);
	grid_print(&table->grid, table->output);
}

void put_report_time(FILE *file, const struct report *report, const struct stat_style *style)
{
	if (style->past)
		fprintf(file,
			"%s: ", time_local_range(report->start_wall_ns, report->end_wall_ns).text);
	else if (style->summary)
		fputs("Summary: ", file);
	else if (style->timed)
		fprintf(file, "At %.3f s (%s): ", report->time,
			strchr(time_local(report->end_wall_ns).text, ' ') + 1);
}

static void put_heading(const struct table *table)
{
	const struct report *report = table->report;
	FILE *file = table->output->file;

	fputs(table->style->first && !table->style->one_command ? "" : "\n", file);
	put_report_time(file, report, table->style);
	fprintf(file, "%.3f s", report->seconds);
	if (report->cpus)
		fprintf(file, " on %d CPU%s", report->cpus, report->cpus == 1 ? "" : "s");
	if (report->runs > 1)
		fprintf(file, ", the mean of %u runs", report->runs);
	fputc('\n', file);
}

/* Doubt that is too small to matter is not mentioned. */
static void put_doubts(const struct table *table)
{
	size_t count = 0;

	vec_each(row, &table->report->rows) {
		char *text = doubt_text(table->report, row), *safe;

		if (text && count++ < DOUBTS_SHOWN) {
			safe = escape_terminal(text);
			fprintf(table->output->file, MARK_PARTIAL " %s%s\n",
				row->untraced ? "untraced switch: " : "", safe);
			free(safe);
		}
		free(text);
	}
	if (count > DOUBTS_SHOWN)
		fprintf(table->output->file,
			MARK_PARTIAL " and %zu more in doubt; --format json has them all\n",
			count - DOUBTS_SHOWN);
}

static void put_legend(const struct table *table)
{
	const struct report *report = table->report;
	bool estimated = false, partial = false, not_counted = false;
	FILE *file = table->output->file;
	double coverage = 1;

	vec_each(row, &report->rows) {
		for (size_t i = 0; i < report->events + report->metrics; i++) {
			const struct figure *figure = &row->figures[i];

			/* A ratio of nothing, as for an idle cgroup, needs no explanation. */
			not_counted |= figure->status == STATUS_NOT_COUNTED && i < report->events &&
				       !report->headings[i].optional;
			partial |= figure->status == STATUS_PARTIAL && !figure_is_doubtful(figure);
			if (figure->status == STATUS_SCALED && report->headings[i].from_files)
				estimated = true;
			else if (figure->status == STATUS_SCALED)
				coverage = fmin(coverage, figure->coverage);
		}
	}
	if (report->hidden)
		fprintf(file, "and %zu more; --limit N sets how many rows are shown\n",
			report->hidden);
	if (coverage < 1)
		fprintf(file, MARK_SCALED " scaled: counted as little as %.0f%% of the time\n",
			floor(coverage * 100));
	if (estimated)
		fputs(MARK_SCALED " estimated: the cgroup's files cover another span of time\n",
		      file);
	if (partial)
		fprintf(file, MARK_PARTIAL " partial: a CPU or some of the time is missing%s\n",
			report->request.feed->omits_cpus ? ", or it covers CPUs beyond -C" : "");
	put_doubts(table);
	if (not_counted)
		fputs(MARK_NOT_COUNTED " not counted\n", file);
}

void render_stat_table(const struct output *output, struct report *report,
		       const struct stat_style *style)
{
	struct table table = { output, report, style, .grid.room = output->width };

	twins_find(&table.twins, report);
	put_heading(&table);
	if (report->rows.len == 1 && report->places == PLACE_ALL && !style->timed)
		put_list(&table);
	else if (report->rows.len)
		put_tree(&table);
	put_legend(&table);
	twins_free(&table.twins);
}
