#include "top/table.h"

#include <math.h>
#include <sys/param.h>

#include "render/figure.h"
#include "render/tree_lines.h"
#include "top/causes.h"
#include "top/names.h"

enum { NAME_LEAST = 26, NAME_MOST = 60, NAMESPACE_WIDTH = 18, IMAGE_LEAST = 20 };
enum { CAUSE_LEAST = 12, CAUSE_MOST = 30, PINNED_MOST = 4 };

/* It is fitted before it has rows, so columns stay put, and only rows in sight are spelled. */
struct table {
	struct view *view;
	struct grid grid;
	const struct field *before_cause;
	size_t cause, namespace, image; /* columns, or 0 */
	bool pinning;			/* the lines of the page have been added */
};

static bool any_line_has(const struct view *view, enum label label)
{
	vec_each(line, &view->lines) {
		if (line->row->labels.value[label])
			return true;
	}
	return false;
}

static size_t add_text_column(struct table *table, const char *title, size_t width, int drop)
{
	return grid_column(&table->grid, GRID_NAME, title, .title_style = STYLE_HEADING,
			   .least = width, .drop = drop);
}

static bool has_column(const struct view *view, const struct field *field)
{
	return field == view->sort || field_is_useful(field, view_field_places(view));
}

/* Fields go by rank, and the one that is sorted by stays. The main cause goes before its wait. */
static void add_field_column(struct table *table, const struct field *field, const char *arrow)
{
	const struct view *view = table->view;
	bool sorted = field == view->sort;
	int rank = field == table->before_cause ? MIN(field->rank, RANK_LOST) : field->rank;
	int place = 1 + rank * (int)view->fields.len + (int)(field - view->fields.at);
	int drop = sorted ? 0 : 2 * place;
	size_t cause = MIN(MAX(table->grid.room * 3 / 10, CAUSE_LEAST), CAUSE_MOST);
	char *title = xasprintf("%s%s", sorted ? arrow : "", field->title);

	grid_column(&table->grid, .title = title,
		    .title_style = sorted ? STYLE_SORTED : STYLE_HEADING, .least = field->width,
		    .tight = true, .drop = drop);
	if (field == table->before_cause)
		table->cause = add_text_column(table, "CAUSE", cause, drop + 1);
	free(title);
}

static void add_columns(struct table *table, const struct glyphs *glyphs)
{
	const struct view *view = table->view;
	const char *arrow = !view->sort == view->request.shape.reverse ? glyphs->down : glyphs->up;
	size_t name = MAX(MIN(NAME_MOST, table->grid.room / 4), NAME_MOST * 2 / 3);
	size_t place = strlen("PLACE");
	char *title = xasprintf("NAME%s", view->sort ? "" : arrow);

	grid_column(&table->grid, GRID_NAME, title, .least = name,
		    .title_style = view->sort ? STYLE_HEADING : STYLE_SORTED);
	free(title);
	if (view->places != PLACE_ALL) {
		vec_each(each, &view->tally->places.list)
			place = MAX(place, strlen(each->name));
		grid_column(&table->grid, GRID_NAME, "PLACE", .title_style = STYLE_HEADING,
			    .least = place, .tight = true);
	}
	vec_each(field, &view->fields)
		if (has_column(view, field))
			add_field_column(table, field, arrow);
	if (any_line_has(view, LABEL_NAMESPACE))
		table->namespace = add_text_column(table, "NAMESPACE", NAMESPACE_WIDTH, GRID_SPARE);
	if (any_line_has(view, LABEL_IMAGE))
		table->image = add_text_column(table, "IMAGE", IMAGE_LEAST, GRID_SPARE + 1);
}

static bool is_shown(const struct table *table, size_t column)
{
	return column && table->grid.columns.at[column].width;
}

/* The room that is left over goes to the image, or else some of it to the name. */
static struct table lay_out(struct view *view, const struct canvas *canvas,
			    const struct field *wait)
{
	size_t room = MAX(canvas->width, 1), spare;
	struct table table = { view, .before_cause = wait,
			       .grid = { room,
					 .wanted = MAX(MIN(NAME_LEAST, room / 2), room / 4) } };

	add_columns(&table, canvas->glyphs);
	spare = grid_fit(&table.grid);
	if (is_shown(&table, table.image))
		table.grid.columns.at[table.image].width += spare;
	else
		table.grid.columns.at[0].width += MIN(spare, NAME_MOST / 2);
	return table;
}

/* A line that is pinned is out of its place in the tree, so it has no branches. */
static void add_name(struct table *table, const struct line *line, enum style style, bool utf8)
{
	const struct row *row = line->row;
	enum style faint = style == STYLE_CURSOR ? style : STYLE_FAINT;
	const char *gone = !row->task && row->cgroup && row->cgroup->removed_ns ? " (gone)" : "";
	struct grid *grid = &table->grid;
	size_t width = grid->columns.at[0].width, first = grid->pieces.len, taken;
	char *name = view_row_name(table->view, row), *brief;

	if (!table->pinning)
		tree_add_lines(grid, faint, (struct tree_position){ row->level, line->trunks },
			       (int)width / 4, utf8);
	if (line->folded)
		grid_prefix(grid, style == STYLE_CURSOR ? style : STYLE_ACCENT, "+");
	taken = strlen(gone) + (grid->pieces.len > first ? grid->cell_width : 0);
	brief = name_shorten(name, width - MIN(width, taken));
	grid_cell(grid, style, brief);
	if (*gone)
		grid_suffix(grid, faint, gone);
	free(brief);
	free(name);
}

static void add_figure(struct table *table, const struct row *row, const struct field *field,
		       bool chosen)
{
	const struct report *report = &table->view->report;
	enum status status = row->figures[field->figure].status;
	double value = field_value(field, report, row);
	enum style style = chosen			? STYLE_CURSOR
			   : value == 0 || isnan(value) ? STYLE_FAINT
							: STYLE_PLAIN;

	if (field_is_alarming(field, report, row))
		style = chosen ? STYLE_CURSOR_ALERT : STYLE_ALERT;
	if (isnan(value))
		grid_cell(&table->grid, style,
			  status == STATUS_NOT_COUNTED ? MARK_NOT_COUNTED : MARK_NOT_SUPPORTED);
	else
		grid_cell(&table->grid, style,
			  figure_marked(field_spell(field, value), status).text);
}

/* Steps over the next column if it was dropped, which saves spelling its cell. */
static bool skip_dropped(struct table *table)
{
	bool dropped = !is_shown(table, table->grid.next_column);

	table->grid.next_column += dropped;
	return dropped;
}

static void add_line(struct table *table, const struct line *line, bool utf8)
{
	struct view *view = table->view;
	struct grid *grid = &table->grid;
	const struct row *row = line->row;
	bool chosen = line == view_line(view);
	enum style style = chosen ? STYLE_CURSOR : STYLE_PLAIN,
		   faint = chosen ? style : STYLE_FAINT;

	grid_row(grid);
	add_name(table, line, style, utf8);
	if (view->places != PLACE_ALL)
		grid_cell(grid, style, row->place->name);
	vec_each(field, &view->fields) {
		if (has_column(view, field) && !skip_dropped(table))
			add_figure(table, row, field, chosen);
		if (field == table->before_cause)
			add_main_cause(view, line->row, grid, grid->columns.at[table->cause].width,
				       chosen);
	}
	if (table->namespace)
		grid_cell(grid, faint, row->labels.value[LABEL_NAMESPACE] ?: "");
	if (table->image)
		grid_cell(grid, faint, row->labels.value[LABEL_IMAGE] ?: "");
}

struct painter {
	struct pen pen;
	int titles_y, cursor_y;
	int rule_y; /* above the pinned lines; no row of the grid goes there */
};

/* The bars of the titles and of the cursor reach the right edge. */
static void paint(void *context, enum style style, size_t blanks, const char *text)
{
	struct painter *painter = context;
	struct pen *pen = &painter->pen;
	enum style bar = pen->y == painter->titles_y   ? STYLE_HEADING
			 : pen->y == painter->cursor_y ? STYLE_CURSOR
						       : STYLE_PLAIN;
	int x = *text == '\n' ? pen->canvas->width : pen->x + (int)blanks;

	if (bar != STYLE_PLAIN)
		pen_fill(pen, style == STYLE_SORTED ? style : bar, " ", x);
	pen->x = x;
	if (*text == '\n')
		*pen = (struct pen){ pen->canvas, pen->y + 1 + (pen->y + 1 == painter->rule_y), 0 };
	else if (*text)
		pen_text(pen, style, text);
}

static const char *why_empty(const struct view *view)
{
	if (view->report.seconds <= 0)
		return "Counting...";
	if (view->filter[0])
		return "Nothing that ran fits the filter. Esc clears it.";
	if (view->request.shape.grouped)
		return "Nothing that ran has this label. Press g for another.";
	return view->request.selection ? "Nothing fits the selection yet." : "Nothing ran.";
}

/* Lines that lose much time stay in sight when the page does not have them, the worst first. */
struct pinned {
	struct pin {
		const struct line *line;
		double lost;
	} at[PINNED_MOST + 1];
	size_t len;
};

static struct pinned choose_pinned(const struct view *view, size_t page, size_t most)
{
	const struct field *field = causes_field(view);
	struct pinned pinned = { 0 };

	for (size_t i = 0; field && i < view->lines.len; i++) {
		const struct line *line = &view->lines.at[i];
		struct pin pin = { line, lost_percent(view, field, line->row) };
		size_t at = pinned.len;

		if ((i >= view->scroll && i < view->scroll + page) || pin.lost < field->alert ||
		    (line->row->has_children && !line->folded))
			continue;
		for (; at && pinned.at[at - 1].lost < pin.lost; at--)
			pinned.at[at] = pinned.at[at - 1];
		pinned.at[at] = pin;
		pinned.len = MIN(pinned.len + 1, most);
	}
	return pinned;
}

/* Scrolls to the cursor. The page gives up rows for what is pinned, and may so lose more such. */
static struct pinned scroll_and_pin(struct view *view, size_t rows)
{
	size_t most = MIN(PINNED_MOST, rows / 4), page = rows;
	struct pinned pinned;

	for (;;) {
		view_scroll(view, (int)page);
		pinned = choose_pinned(view, page, most);
		if (!pinned.len || page + pinned.len < rows)
			return pinned;
		page = rows - pinned.len - 1;
	}
}

static void draw_rule(struct pen *pen)
{
	const char *rule = pen->canvas->glyphs->rule;

	pen_format(pen, STYLE_FAINT, "%s losing time, not on this page ", rule);
	pen_fill(pen, STYLE_FAINT, rule, pen->canvas->width);
}

void draw_table(struct view *view, struct canvas *canvas, int y, int rows)
{
	struct pinned pinned = scroll_and_pin(view, MAX(rows - 1, 1));
	size_t page = view->rows, count = view->lines.len;
	struct painter painter = { { canvas, y, 0 }, y, -1, pinned.len ? y + 1 + (int)page : -1 };
	struct table table;

	table = lay_out(view, canvas, causes_field(view));
	/* The room of a cause that does not fit may hold narrower fields. */
	if (table.before_cause && !is_shown(&table, table.cause)) {
		grid_free(&table.grid);
		table = lay_out(view, canvas, NULL);
	}
	for (size_t i = view->scroll; i < MIN(count, view->scroll + page); i++) {
		add_line(&table, &view->lines.at[i], canvas->glyphs->utf8);
		if (&view->lines.at[i] == view_line(view))
			painter.cursor_y = y + (int)table.grid.rows.len;
	}
	table.pinning = true;
	for (size_t i = 0; i < pinned.len; i++) {
		report_fill(&view->report, pinned.at[i].line->row);
		add_line(&table, pinned.at[i].line, canvas->glyphs->utf8);
	}
	if (pinned.len)
		draw_rule(&(struct pen){ canvas, painter.rule_y, 0 });
	grid_paint(&table.grid, paint, &painter);
	grid_free(&table.grid);
	if (!count)
		pen_text(&(struct pen){ canvas, y + 1, 0 }, STYLE_FAINT, why_empty(view));
}
