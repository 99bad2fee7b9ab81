#include "top/causes.h"

#include "base/clock.h"
#include "render/blame.h"

/* The cause of less waiting than this share of the time is drawn faint. */
#define NOTICEABLE_SHARE 0.01

enum { SHARE_WIDTH = 8, LEAST_NAME = 10, MOST_NAME = 40 };

const struct field *causes_field(const struct view *view)
{
	vec_each(field, &view->fields) {
		const struct column *column = view->report.headings[field->figure].column;

		if (field->seen && column && column->reasons == REASONS_CPU_WAIT)
			return field;
	}
	return NULL;
}

void add_main_cause(struct view *view, struct row *row, struct grid *grid, bool chosen)
{
	const struct row_waits *waits = row_waits(&view->report, row);
	bool faint = (double)waits->wait < NOTICEABLE_SHARE * view->report.seconds * NS_PER_SEC;
	enum style style = chosen ? STYLE_CURSOR : faint ? STYLE_FAINT : STYLE_PLAIN;
	char *text = waits->len ? cause_title(waits->causes) : NULL;

	grid_cell(grid, style, text ?: "");
	free(text);
}

/* Returns false if there is no room for it. */
static bool draw_share(const struct row_cause *cause, uint64_t part, uint64_t whole,
		       struct pen *pen)
{
	int room = pen_room(pen) - SHARE_WIDTH;
	char *text;

	if (room < LEAST_NAME)
		return false;
	text = cause_title(cause);
	pen_fit(pen, STYLE_PLAIN, text, MIN(room, MOST_NAME));
	pen_format(pen, STYLE_ACCENT, " %s  ", blame_percent(part, (double)whole).text);
	free(text);
	return true;
}

void draw_causes(struct view *view, struct row *row, struct pen *pen)
{
	const struct row_waits *waits = row_waits(&view->report, row);

	if (view->places != PLACE_ALL)
		pen_format(pen, STYLE_FAINT, "on %s  ", row->place->name);
	if (!waits->len)
		pen_text(pen, STYLE_FAINT,
			 status_has_value(waits->status) ? "it did not wait for a CPU"
							 : "not measured");
	for (size_t i = 0; i < waits->len; i++)
		if (!draw_share(&waits->causes[i], waits->causes[i].wait, waits->wait, pen))
			return;
}

static void draw_length(const char *title, uint64_t ns, struct pen *pen)
{
	pen_format(pen, STYLE_FAINT, "%s ", title);
	pen_format(pen, STYLE_PLAIN, "%s  ", number_human((double)ns, "ns").text);
}

void draw_wait_lengths(struct view *view, struct row *row, struct pen *pen)
{
	const struct row_waits *waits = row_waits(&view->report, row);
	const struct row_cause *stalls = row_waits_leader(waits, FIRST_LONG_WAIT_CLASS);

	if (waits->count)
		draw_length("p99", waits->p99, pen);
	if (waits->longest)
		draw_length("max", waits->longest, pen);
	if (!stalls)
		return;
	pen_text(pen, STYLE_FAINT, "over 10ms ");
	draw_share(stalls, wait_sum(stalls->by_length, FIRST_LONG_WAIT_CLASS),
		   wait_sum(waits->by_length, FIRST_LONG_WAIT_CLASS), pen);
}
