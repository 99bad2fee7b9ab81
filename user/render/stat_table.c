/* The table for people: a tree of cgroups, or a list of figures if there is only one cgroup. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/escape.h"
#include "render/figure.h"
#include "render/stat.h"
#include "render/tree_names.h"

#define BOLD "1"
#define FAINT "2"
#define RED "31"
#define YELLOW "33"
#define SHOWN_AS_ZERO 0.05

enum { GAP = 2, LEVELS_IN_A_FILE = 64, DOUBTS_SHOWN = 3 };

struct table_column {
	size_t figure;
	char *title;
	size_t width, widest_cell;
};

struct table {
	const struct output *output;
	const struct report *report;
	const struct stat_style *style;
	struct tree_name *names;
	size_t place_width, name_width; /* the first is 0, or includes its gap */
	VEC(struct table_column) columns;
};

/* colour may be NULL. */
static void put(const struct table *table, const char *colour, const char *text)
{
	if (colour && *text && table->output->colour)
		fprintf(table->output->file, "\033[%sm%s\033[0m", colour, text);
	else
		fputs(text, table->output->file);
}

static void pad(const struct table *table, size_t width, const char *text)
{
	fprintf(table->output->file, "%*s", (int)(width - MIN(width, text_width(text))), "");
}

static const char *colour_of(const struct figure *figure)
{
	if (figure->over_threshold)
		return RED;
	if (figure->status == STATUS_PARTIAL)
		return YELLOW;
	return !status_has_value(figure->status) || figure->value == 0 ? FAINT : NULL;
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

static void set_title(const struct table *table, struct table_column *column, const char *name)
{
	char *safe = escape_terminal(name);

	free(column->title);
	column->title = text_fit(safe, table->output->width ? table->output->width / 2 : SIZE_MAX);
	column->width = MAX(column->widest_cell, text_width(column->title));
	free(safe);
}

static void add_column(struct table *table, size_t figure)
{
	struct table_column *column = vec_add(&table->columns);

	column->figure = figure;
	vec_each(row, &table->report->rows)
		column->widest_cell = MAX(column->widest_cell,
					  strlen(cell_text(table->report, row, figure).text));
	set_title(table, column, table->report->headings[figure].name);
}

/* Shortens the title that frees the most room. Returns how much that was. */
static size_t shorten_a_title(const struct table *table)
{
	struct table_column *best = NULL;
	size_t most = 0;

	vec_each(column, &table->columns) {
		size_t width = MAX(column->widest_cell, text_width(short_name(column->title)));

		if (column->width - width > most) {
			most = column->width - width;
			best = column;
		}
	}
	if (best)
		set_title(table, best, short_name(best->title));
	return most;
}

/*
 * Drops an optional column, the last of those that are all 0 first. A metric above 0 stays: it says
 * that something is held back. Returns how much room that freed.
 */
static size_t drop_optional_column(struct table *table)
{
	struct table_column *last = NULL, *last_zero = NULL;
	size_t freed;

	vec_each(column, &table->columns) {
		if (!table->report->headings[column->figure].optional)
			continue;
		if (!any_value(table->report, column->figure, SHOWN_AS_ZERO))
			last_zero = column;
		else if (column->figure < table->report->events)
			last = column;
	}
	last = last_zero ?: last;
	if (!last)
		return 0;
	freed = GAP + last->width;
	free(last->title);
	memmove(last, last + 1, (table->columns.at + --table->columns.len - last) * sizeof(*last));
	return freed;
}

static void drop_columns(struct table *table)
{
	vec_each(column, &table->columns)
		free(column->title);
	vec_free(&table->columns);
}

/* Metrics first, as they are the answers; then events; then rates. Returns their width. */
static size_t choose_columns(struct table *table, bool rates)
{
	const struct report *report = table->report;
	size_t end = report->events + report->metrics, width = 0;

	drop_columns(table);
	for (size_t i = report->events; i < end; i++)
		if (is_shown(table, i) && !report->headings[i].rate &&
		    !report->headings[i].optional)
			add_column(table, i);
	for (size_t i = report->events; i < end; i++)
		if (is_shown(table, i) && report->headings[i].optional)
			add_column(table, i);
	for (size_t i = 0; i < end; i++)
		if (is_shown(table, i) &&
		    (i < report->events || (rates && report->headings[i].rate)))
			add_column(table, i);
	vec_each(column, &table->columns)
		width += GAP + column->width;
	return width;
}

static const char *first_title(const struct report *report)
{
	const struct task_shape *tasks = &report->request.shape.tasks;

	if (tasks->listed)
		return tasks->level == TASKS_THREADS ? "thread" : "process";
	return report->group_by ?: "cgroup";
}

static void measure_names(struct table *table)
{
	const struct report *report = table->report;

	table->name_width = strlen(first_title(report));
	for (size_t i = 0; i < report->rows.len; i++) {
		const struct place *place = report->rows.at[i].place;

		table->name_width =
			MAX(table->name_width,
			    text_width(table->names[i].lines) + text_width(table->names[i].text));
		if (place->kind != PLACE_ALL)
			table->place_width = MAX(table->place_width,
						 MAX(strlen(place->name), strlen("place")) + GAP);
	}
}

/* Gives up rates, then long titles, optional columns and the ends of names. What is still too wide
 * is wrapped. */
static void fit(struct table *table)
{
	size_t room = table->output->width - MIN(table->output->width, table->place_width);
	size_t fair = MIN(table->name_width, room * 2 / 5);
	size_t width = choose_columns(table, true), freed = 1;

	if (!table->output->width)
		return;
	if (width + table->name_width > room)
		width = choose_columns(table, table->style->metrics_only);
	while (width + table->name_width > room && freed)
		width -= freed = shorten_a_title(table) ?: drop_optional_column(table);
	if (width + table->name_width > room)
		table->name_width = width + fair * 3 / 4 <= room ? room - width : fair;
}

static void put_titles(const struct table *table, size_t first, size_t end)
{
	char *title = xstrdup(first_title(table->report));

	for (char *at = title; *at; at++)
		*at = (char)toupper(*at);
	if (table->place_width) {
		put(table, BOLD, "PLACE");
		pad(table, table->place_width, "PLACE");
	}
	put(table, BOLD, title);
	pad(table, table->name_width, title);
	for (size_t i = first; i < end; i++) {
		pad(table, GAP + table->columns.at[i].width, table->columns.at[i].title);
		put(table, BOLD, table->columns.at[i].title);
	}
	put(table, NULL, "\n");
	free(title);
}

static void put_row(const struct table *table, size_t index, size_t first, size_t end)
{
	const struct row *row = &table->report->rows.at[index];
	const struct tree_name *name = &table->names[index];
	size_t room = table->name_width - MIN(table->name_width, text_width(name->lines));
	char *text = text_fit(name->text, room);

	if (table->place_width)
		fprintf(table->output->file, "%-*s", (int)table->place_width, row->place->name);
	put(table, FAINT, name->lines);
	put(table, row->cgroup && !cgroup_is_real(row->cgroup) ? FAINT : NULL, text);
	pad(table, room, text);
	for (size_t i = first; i < end; i++) {
		const struct table_column *column = &table->columns.at[i];
		struct number_text cell = cell_text(table->report, row, column->figure);

		pad(table, GAP + column->width, cell.text);
		put(table, colour_of(&row->figures[column->figure]), cell.text);
	}
	put(table, NULL, "\n");
	free(text);
}

static void put_tree(struct table *table)
{
	size_t limit = table->output->width ? table->output->width : SIZE_MAX, first = 0;

	measure_names(table);
	fit(table);
	do {
		size_t end = first, used = table->place_width + table->name_width;

		while (end < table->columns.len &&
		       ((used += GAP + table->columns.at[end].width) <= limit || end == first))
			end++;
		put(table, NULL, first ? "\n" : "");
		put_titles(table, first, end);
		for (size_t i = 0; i < table->report->rows.len; i++)
			put_row(table, i, first, end);
		first = end;
	} while (first < table->columns.len);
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
static void put_list_line(const struct table *table, const struct row *row, size_t index)
{
	const struct heading *heading = &table->report->headings[index];
	const struct figure *figure = &row->figures[index];
	struct number_text cell = figure_text(heading, figure);
	bool unit_shown = !strcmp(heading->unit, "ns") || !strcmp(heading->unit, "%") ||
			  !strcmp(heading->unit, "B");
	char *name = escape_terminal(heading->name), *unit = escape_terminal(heading->unit);

	if (heading->integral && !*heading->unit && figure->status == STATUS_OK)
		cell = every_digit(figure->count, table->style->grouped_digits);
	pad(table, 14, cell.text);
	put(table, colour_of(figure), cell.text);
	fprintf(table->output->file, "  %s", name);
	if (*unit && !unit_shown && strcasecmp(unit, name) != 0)
		fprintf(table->output->file, " (%s)", unit);
	if (has_spread(table->report, row, index))
		fprintf(table->output->file, "  +-%.1f%%", figure->spread * 100);
	put(table, NULL, "\n");
	free(name);
	free(unit);
}

static void put_list(const struct table *table)
{
	const struct report *report = table->report;
	char *name = text_fit(table->names[0].text,
			      table->output->width ? table->output->width : SIZE_MAX);

	if (!table->style->one_command) {
		put(table, BOLD, name);
		put(table, NULL, "\n");
	}
	for (size_t i = 0; i < report->events + report->metrics; i++)
		if (is_shown(table, i))
			put_list_line(table, &report->rows.at[0], i);
	free(name);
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

	put(table, NULL, table->style->first && !table->style->one_command ? "" : "\n");
	put_report_time(file, report, table->style);
	fprintf(file, "%.3f s", report->seconds);
	if (report->cpus)
		fprintf(file, " on %d CPU%s", report->cpus, report->cpus == 1 ? "" : "s");
	if (report->runs > 1)
		fprintf(file, ", the mean of %u runs", report->runs);
	put(table, NULL, "\n");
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
		fprintf(file, MARK_SCALED " multiplexed: counted as little as %.0f%% of the time\n",
			floor(coverage * 100));
	if (estimated)
		fputs(MARK_SCALED " estimated: the cgroup's files cover another span of time\n",
		      file);
	if (partial)
		fputs(MARK_PARTIAL " partial: a CPU or some of the time is missing\n", file);
	put_doubts(table);
	if (not_counted)
		fputs(MARK_NOT_COUNTED " not counted\n", file);
}

void render_stat_table(const struct output *output, struct report *report,
		       const struct stat_style *style)
{
	struct table table = { output, report, style, .names = NULL };

	table.names =
		tree_names_new(report, output->width ? (int)output->width / 12 : LEVELS_IN_A_FILE);
	put_heading(&table);
	if (report->rows.len == 1 && report->places == PLACE_ALL && !style->timed)
		put_list(&table);
	else if (report->rows.len)
		put_tree(&table);
	put_legend(&table);
	drop_columns(&table);
	tree_names_free(table.names, report->rows.len);
}
