#include "tui/table.h"

#include <math.h>
#include <sys/param.h>

#include "base/escape.h"
#include "render/figure.h"
#include "tui/causes.h"

enum { NAME_LEAST = 26, NAME_MOST = 60, NAMESPACE_WIDTH = 18, IMAGE_LEAST = 20, GAP = 2 };
enum { CAUSE_LEAST = 12, CAUSE_MOST = 30 };

/* Widths in columns; 0 for what is not shown. */
struct layout {
	int name, place, cause, namespace, image;
	const struct field *before_cause;
};

static bool any_line_has(const struct view *view, enum label label)
{
	vec_each(line, &view->lines) {
		if (line->row->labels.value[label])
			return true;
	}
	return false;
}

/* The main cause stands after the wait, and goes if that goes. Returns the columns that are taken.
 */
static int fit_figures(struct view *view, struct layout *layout, int width, int room)
{
	const struct field *wait = causes_field(view);
	int cause = MIN(MAX(width / 7, CAUSE_LEAST), CAUSE_MOST);
	int used =
		fields_fit(&view->fields, view_field_places(view), view->sort, room - GAP - cause) +
		GAP + cause;

	if (!wait || !wait->fits || used > room)
		return fields_fit(&view->fields, view_field_places(view), view->sort, room);
	layout->cause = cause;
	layout->before_cause = wait;
	return used;
}

static struct layout lay_out(struct view *view, int width)
{
	struct layout layout = { 0 };
	int spare;

	if (view->places != PLACE_ALL) {
		layout.place = 1 + (int)strlen("PLACE");
		vec_each(place, &view->tally->places.list)
			layout.place = MAX(layout.place, 1 + (int)strlen(place->name));
	}
	spare = width - layout.place;
	spare -= fit_figures(view, &layout, width,
			     spare - MAX(MIN(NAME_LEAST, width / 2), width / 4));
	layout.name = MAX(MIN(spare, MAX(MIN(NAME_MOST, width / 4), NAME_MOST * 2 / 3)), 0);
	spare -= layout.name;
	if (spare >= GAP + NAMESPACE_WIDTH && any_line_has(view, LABEL_NAMESPACE)) {
		layout.namespace = NAMESPACE_WIDTH;
		spare -= GAP + NAMESPACE_WIDTH;
	}
	if (spare >= GAP + IMAGE_LEAST && any_line_has(view, LABEL_IMAGE))
		layout.image = spare - GAP;
	else
		layout.name += MIN(spare, NAME_MOST / 2);
	return layout;
}

static void put_left(struct pen *pen, enum style style, const char *text, int width)
{
	int end = pen->x + width;

	pen_fit(pen, style, text ? text : "", width);
	pen_fill(pen, style, " ", end);
}

static void put_right(struct pen *pen, enum style style, const char *text, int width)
{
	pen_fill(pen, style, " ", pen->x + width - (int)text_width(text));
	pen_text(pen, style, text);
}

/* What follows the name and comes before the figures. */
static void put_place(struct pen *pen, enum style style, const struct layout *layout,
		      const char *place)
{
	if (!layout->place)
		return;
	pen_text(pen, style, " ");
	put_left(pen, style, place, layout->place - 1);
}

/* What follows the figures, up to the right edge. */
static void put_labels(struct pen *pen, enum style style, const struct layout *layout,
		       const char *namespace, const char *image)
{
	pen_fill(pen, style, " ", pen->x + GAP);
	if (layout->namespace) {
		put_left(pen, style, namespace, layout->namespace);
		pen_fill(pen, style, " ", pen->x + GAP);
	}
	if (layout->image)
		put_left(pen, style, image, layout->image);
	pen_fill(pen, style, " ", pen->canvas->width);
}

static void draw_titles(const struct view *view, struct pen *pen, const struct layout *layout)
{
	const struct glyphs *glyphs = pen->canvas->glyphs;
	bool falling = !view->sort == view->request.shape.reverse;
	const char *arrow = falling ? glyphs->down : glyphs->up;
	char *text = xasprintf("NAME%s", view->sort ? "" : arrow);

	put_left(pen, view->sort ? STYLE_HEADING : STYLE_SORTED, text, layout->name);
	free(text);
	put_place(pen, STYLE_HEADING, layout, "PLACE");
	vec_each(field, &view->fields) {
		bool sorted = field == view->sort;

		if (!field->fits)
			continue;
		text = xasprintf("%s%s", sorted ? arrow : "", field->title);
		put_right(pen, sorted ? STYLE_SORTED : STYLE_HEADING, text, field->width);
		free(text);
		if (field == layout->before_cause)
			put_left(pen, STYLE_HEADING, "  CAUSE", GAP + layout->cause);
	}
	put_labels(pen, STYLE_HEADING, layout, "NAMESPACE", "IMAGE");
}

static void draw_guides(const struct line *line, struct pen *pen, enum style style, int room)
{
	const struct glyphs *glyphs = pen->canvas->glyphs;
	int level = line->row->level;

	/* A tree that is too deep for the column loses its outermost guides. */
	for (int at = MAX(1, level - room / 4 + 1); at <= level; at++) {
		bool goes_on = line->trunks >> MIN(at, 63) & 1;

		if (at < level)
			pen_text(pen, style, goes_on ? glyphs->trunk : "  ");
		else
			pen_text(pen, style, goes_on ? glyphs->branch : glyphs->last_branch);
	}
}

static void draw_name(const struct view *view, const struct line *line, struct pen *pen,
		      enum style style, int width)
{
	const struct row *row = line->row;
	const char *mark = !row->task && row->cgroup && row->cgroup->removed_ns ? " (gone)" : "";
	enum style faint = style == STYLE_CURSOR ? style : STYLE_FAINT;
	char *name = view_row_name(view, row);

	draw_guides(line, pen, faint, width);
	if (line->folded)
		pen_text(pen, style == STYLE_CURSOR ? style : STYLE_ACCENT, "+");
	pen_fit(pen, style, name, width - pen->x - (int)strlen(mark));
	pen_text(pen, faint, mark);
	pen_fill(pen, style, " ", width);
	free(name);
}

static void draw_figure(const struct view *view, const struct row *row, const struct field *field,
			struct pen *pen, bool chosen)
{
	enum status status = row->figures[field->figure].status;
	double value = field_value(field, &view->report, row);
	enum style style = chosen			? STYLE_CURSOR
			   : value == 0 || isnan(value) ? STYLE_FAINT
							: STYLE_PLAIN;
	char *text;

	if (isnan(value))
		text = xstrdup(status == STATUS_NOT_COUNTED ? MARK_NOT_COUNTED
							    : MARK_NOT_SUPPORTED);
	else
		text = xasprintf("%s%s",
				 status == STATUS_PARTIAL  ? MARK_PARTIAL
				 : status == STATUS_SCALED ? MARK_SCALED
							   : "",
				 field_spell(field, value).text);
	pen_fill(pen, style, " ", pen->x + field->width - (int)strlen(text));
	if (field_is_alarming(field, &view->report, row))
		style = chosen ? STYLE_CURSOR_ALERT : STYLE_ALERT;
	pen_text(pen, style, text);
	free(text);
}

static void draw_line(struct view *view, const struct line *line, struct pen *pen,
		      const struct layout *layout)
{
	const struct row *row = line->row;
	bool chosen = line == view_line(view);
	enum style style = chosen ? STYLE_CURSOR : STYLE_PLAIN;

	draw_name(view, line, pen, style, layout->name);
	put_place(pen, style, layout, row->place->name);
	vec_each(field, &view->fields) {
		if (field->fits)
			draw_figure(view, row, field, pen, chosen);
		if (field == layout->before_cause) {
			pen_fill(pen, style, " ", pen->x + GAP);
			draw_main_cause(view, line->row, pen, chosen, layout->cause);
		}
	}
	put_labels(pen, chosen ? style : STYLE_FAINT, layout, row->labels.value[LABEL_NAMESPACE],
		   row->labels.value[LABEL_IMAGE]);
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

void draw_table(struct view *view, struct canvas *canvas, int y, int rows)
{
	size_t page = MAX(rows - 1, 1), count = view->lines.len;
	struct pen pen = { canvas, y, 0 };
	struct layout layout;

	view_scroll(view, (int)page);
	layout = lay_out(view, canvas->width);
	draw_titles(view, &pen, &layout);
	for (size_t i = view->scroll; i < MIN(count, view->scroll + page); i++) {
		pen = (struct pen){ canvas, pen.y + 1, 0 };
		draw_line(view, &view->lines.at[i], &pen, &layout);
	}
	if (!count)
		pen_text(&(struct pen){ canvas, y + 1, 0 }, STYLE_FAINT, why_empty(view));
}
