/* --baseline for people: one figure before and now, and how the others moved. */
#include <math.h>

#include "base/escape.h"
#include "render/blame.h"
#include "render/changes.h"
#include "render/figure.h"
#include "render/grid.h"

enum { USUAL_CAUSES = 3, NARROWEST_NAME = 24 };

struct table {
	const struct changes *changes;
	int key;
	VEC(int) others; /* headings that get one column each */
	struct grid grid;
	bool marked;
};

static struct number_text amount(const char *sign, double value, const char *unit)
{
	struct number_text text = { MARK_NOT_COUNTED };

	if (isfinite(value))
		snprintf(text.text, sizeof(text.text), "%s%.28s", sign,
			 number_human(value, unit).text);
	return text;
}

static struct number_text difference(double now, double before, const char *unit)
{
	return amount(now > before ? "+" : now < before ? "-" : "", fabs(now - before), unit);
}

static struct number_text ratio(double now, double before)
{
	struct number_text text = { MARK_NOT_COUNTED };

	if (now == before)
		return (struct number_text){ "=" };
	if (before == 0 && isfinite(now))
		return (struct number_text){ "from 0" };
	if (now >= 10 * before && before > 0)
		snprintf(text.text, sizeof(text.text), "x%.20s",
			 number_human(now / before, "").text);
	else if (isfinite(now - before))
		snprintf(text.text, sizeof(text.text), "%+.0f%%",
			 100 * (now - before) / fabs(before));
	return text;
}

static void add_figure(struct table *table, struct number_text text, enum status status)
{
	grid_cell(&table->grid, STYLE_PLAIN, figure_marked(text, status).text);
	table->marked |= status == STATUS_SCALED || status == STATUS_PARTIAL;
}

static void add_key_figures(struct table *table, double now, double before, const char *unit,
			    enum status status)
{
	add_figure(table, amount("", before, unit), STATUS_OK);
	add_figure(table, amount("", now, unit), STATUS_OK);
	add_figure(table, difference(now, before, unit), status);
	add_figure(table, ratio(now, before), STATUS_OK);
}

static void add_causes(struct table *table, const struct row_change *row, size_t limit)
{
	for (size_t i = 0; i < MIN(row->causes.len, limit ?: USUAL_CAUSES); i++) {
		const struct cause_change *each = &row->causes.at[i];
		char *text = blame_cause_text(table->changes->now, each->cause);

		grid_row(&table->grid);
		grid_format(&table->grid, STYLE_PLAIN, "  %s", text);
		free(text);
		add_key_figures(table, each->now, each->before, "ns", STATUS_OK);
	}
}

static bool has_p99(const struct changes *changes)
{
	return changes->with_causes && blame_has_lengths(changes->now);
}

static void add_row(struct table *table, const struct row_change *row)
{
	const char *place = row->either->place->kind == PLACE_ALL ? "" : row->either->place->name;
	const char *fate = !row->before ? " (new)" : !row->now ? " (gone)" : "";
	const struct figure_change *key = &row->figures[table->key];

	grid_row(&table->grid);
	grid_format(&table->grid, STYLE_PLAIN, "%s%s%s%s", place, *place ? " " : "", row->name,
		    fate);
	add_key_figures(table, key->now, key->before,
			table->changes->now->headings[table->key].unit, key->status);
	vec_each(heading, &table->others) {
		const struct figure_change *other = &row->figures[*heading];

		add_figure(table, ratio(other->now, other->before), other->status);
	}
	if (has_p99(table->changes)) {
		add_figure(table, amount("", row->p99_before, "ns"), STATUS_OK);
		add_figure(table, amount("", row->p99_now, "ns"), STATUS_OK);
	}
}

static bool has_moved(const struct changes *changes, size_t heading)
{
	vec_each(row, &changes->rows)
		if (fabs(row->figures[heading].now - row->figures[heading].before) > 0)
			return true;
	return false;
}

/* A rate moves as its event does, and so does the number of CPUs used. */
static void choose_others(struct table *table, bool metrics_only)
{
	const struct report *now = table->changes->now;

	for (size_t i = metrics_only ? now->events : 0; i < now->events + now->metrics; i++) {
		const struct heading *heading = &now->headings[i];

		if ((int)i != table->key && !heading->rate && strcmp(heading->name, "cpus") != 0 &&
		    has_moved(table->changes, i))
			vec_push(&table->others, (int)i);
	}
}

/* The last columns give way to the names, which are shortened only after that. */
static void add_other_column(struct grid *grid, const char *title)
{
	grid_column(grid, .title = title, .drop = (int)grid->columns.len);
}

static void add_columns(struct table *table)
{
	static const char *const key_titles[] = { "BEFORE", "NOW", "CHANGE", "" };
	struct grid *grid = &table->grid;

	grid_column(grid, GRID_NAME, .title = "NAME");
	for (size_t i = 0; i < ARRAY_SIZE(key_titles); i++)
		grid_column(grid, .title = key_titles[i]);
	vec_each(heading, &table->others)
		add_other_column(grid, short_name(table->changes->now->headings[*heading].name));
	if (has_p99(table->changes)) {
		add_other_column(grid, "P99 BEFORE");
		add_other_column(grid, "P99 NOW");
	}
}

static void put_heading(FILE *file, const struct table *table)
{
	const struct report *now = table->changes->now, *before = table->changes->before;
	char *key = escape_terminal(now->headings[table->key].name);

	fprintf(file, "Change in %s\n  now     %s (%.3f s)\n  before  %s (%.3f s%s)\n", key,
		time_local_range(now->start_wall_ns, now->end_wall_ns).text, now->seconds,
		time_local_range(before->start_wall_ns, before->end_wall_ns).text, before->seconds,
		fabs(before->seconds / now->seconds - 1) > 0.01 ? ", scaled to the same length"
								: "");
	free(key);
}

void render_changes_table(const struct output *output, const struct changes *changes,
			  const struct stat_style *style)
{
	struct table table = { changes, .key = MAX(changes->key, 0),
			       .grid = { output->width, .wanted = output->width / 3,
					 .narrowest = NARROWEST_NAME } };

	if (!changes->with_causes)
		choose_others(&table, style->metrics_only);
	add_columns(&table);
	vec_each(row, &changes->rows) {
		add_row(&table, row);
		add_causes(&table, row, style->causes);
	}
	put_heading(output->file, &table);
	grid_print(&table.grid, output);
	if (changes->hidden)
		fprintf(output->file, "and %zu more; --limit N sets how many rows are shown\n",
			changes->hidden);
	if (table.marked)
		fputs(MARK_SCALED " scaled, " MARK_PARTIAL " partial or in doubt, at either time\n",
		      output->file);
	vec_free(&table.others);
}
