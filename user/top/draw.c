/* The header, the line of hints, and how the screen is shared out. */
#include "top/draw.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/escape.h"
#include "render/number.h"
#include "top/detail.h"
#include "top/load.h"
#include "top/table.h"

enum { HEADER_ROWS = 2, TALL = 36, TABLE_LEAST = 4, METER_WIDTH = 20, HOST_WIDTH = 24 };

/* History may be of any day, and so may its newest interval. */
static void draw_time(const struct view *view, struct pen *pen)
{
	uint64_t end_ns = tally_wall_end(timeline_shown(&view->timeline));
	uint64_t newest_ns = view->request.feed->newest_ns;

	if (view->timeline.in_past ||
	    (newest_ns && newest_ns + NS_PER_HOUR < clock_ns(CLOCK_REALTIME)))
		pen_text(pen, STYLE_PLAIN, time_local(end_ns).text);
	else
		pen_clock(pen, STYLE_PLAIN, end_ns);
}

static void draw_when(const struct view *view, struct pen *pen)
{
	const struct timeline *timeline = &view->timeline;
	const struct tally *shown = timeline_shown(timeline);

	pen_text(pen, STYLE_STRONG, "cgperf top  ");
	pen_fit(pen, STYLE_PLAIN, view->host, MIN(HOST_WIDTH, pen->canvas->width / 5));
	if (view->disconnected)
		pen_text(pen, STYLE_ALERT, "  NO COLLECTOR");
	if (!shown->elapsed_ns)
		return;
	pen_format(pen, STYLE_PLAIN, "  %s to ",
		   number_human((double)shown->elapsed_ns, "ns").text);
	draw_time(view, pen);
	pen->x += 2;
	if (timeline->in_past) {
		uint64_t newest_ns = MAX(timeline->latest->end_ns, shown->end_ns);
		unsigned int ago = (newest_ns - shown->end_ns + NS_PER_SEC / 2) / NS_PER_SEC;

		if (ago < 3600)
			pen_format(pen, STYLE_CAUTION, "HISTORY -%u:%02u  ", ago / 60, ago % 60);
		else
			pen_format(pen, STYLE_CAUTION, "HISTORY -%s  ",
				   time_length(ago * NS_PER_SEC).text);
	} else if (timeline->held) {
		pen_text(pen, STYLE_CAUTION, "PAUSED  ");
	}
	if (view->messages.len)
		pen_text(pen, STYLE_CAUTION, "w: warnings");
}

static void draw_meter(struct pen *pen, double share, int width)
{
	int end;

	pen_text(pen, STYLE_FAINT, "[");
	end = pen->x + width;
	pen_fill(pen,
		 share < 0.6   ? STYLE_GOOD
		 : share < 0.9 ? STYLE_CAUTION
			       : STYLE_ALERT,
		 pen->canvas->glyphs->meter, pen->x + (int)lround(MIN(share, 1) * width));
	pen->x = end;
	pen_text(pen, STYLE_FAINT, "]");
	pen_format(pen, STYLE_PLAIN, " %3.0f%%  ", 100 * MIN(share, 1));
}

/* One meter a socket where they fit, or else one for the machine. */
static void draw_load(const struct view *view, struct pen *pen)
{
	enum { AROUND = 12, LEAST = 6 };
	const struct tally *shown = timeline_shown(&view->timeline);
	struct loads loads = loads_of(shown, PLACE_SOCKET, &view->request, NULL);
	int room = pen->canvas->width / 2 + 4;

	if (loads.len > 1 && room / (int)loads.len >= AROUND + LEAST) {
		vec_each(load, &loads) {
			pen_format(pen, STYLE_PLAIN, "%s ", load->name);
			draw_meter(pen, load->share,
				   MIN(METER_WIDTH, room / (int)loads.len - AROUND));
		}
	} else if (loads.len) {
		double busy = 0;
		int cpus = 0;

		vec_each(load, &loads) {
			busy += load->share * load->cpus;
			cpus += load->cpus;
		}
		pen_format(pen, STYLE_PLAIN, "%d CPU%s ", cpus, cpus == 1 ? "" : "s");
		draw_meter(pen, busy / cpus, MIN(METER_WIDTH, room / 2));
	}
	vec_free(&loads);
}

static void draw_opened(const struct view *view, struct pen *pen)
{
	char *title = opened_title(&view->opened);

	pen_fit(pen, STYLE_ACCENT, title, pen_room(pen));
	free(title);
	if (!opened_has_tasks(&view->opened, timeline_shown(&view->timeline)))
		pen_text(pen, STYLE_FAINT, ", counting...");
}

static void draw_layout(const struct view *view, struct pen *pen)
{
	const struct shape *shape = &view->request.shape;

	if (opened_is_open(&view->opened))
		draw_opened(view, pen);
	else if (shape->grouped)
		pen_format(pen, STYLE_ACCENT, "by %s", label_name(shape->group_by));
	else
		pen_text(pen, STYLE_ACCENT, view->tree ? "tree" : "list");
	if (view->places != PLACE_ALL)
		pen_format(pen, STYLE_ACCENT, " per %s", place_kind_name(view->report.places));
	if (view->places != view->report.places)
		pen_format(pen, STYLE_CAUTION, " (not held per %s)", place_kind_name(view->places));
	pen_format(pen, STYLE_PLAIN, ", %zu row%s", view->lines.len,
		   view->lines.len == 1 ? "" : "s");
	if (view->report.hidden)
		pen_format(pen, STYLE_PLAIN, " (%zu past --limit)", view->report.hidden);
	if (view->filter[0])
		pen_format(pen, STYLE_CAUTION, " /%s", view->filter);
}

struct hint {
	const char *key, *effect;
};

/* As many as fit, and always the last two. */
static void draw_hints(struct pen *pen, const struct hint *hints, size_t count)
{
	enum { LAST_TWO = 14 };

	for (size_t i = 0; i < count; i++) {
		if (!hints[i].key ||
		    (i + 2 < count &&
		     (int)(text_width(hints[i].key) + strlen(hints[i].effect)) + 3 >
			     pen_room(pen) - LAST_TWO))
			continue;
		pen_text(pen, STYLE_STRONG, hints[i].key);
		pen_format(pen, STYLE_FAINT, " %s  ", hints[i].effect);
	}
}

static void draw_footer(const struct view *view, struct pen *pen)
{
	const struct glyphs *glyphs = pen->canvas->glyphs;
	char *sideways = xasprintf("%s%s", glyphs->left, glyphs->right);
	bool tree = view->tree && !view->request.shape.grouped;
	const struct hint tasks[] = {
		{ "Backspace", "back" },
		{ view->opened.level == TASKS_PROCESSES ? "o" : NULL, "threads" },
		{ sideways, "sort" },
		{ "/", "filter" },
		{ "Space", view->timeline.held ? "resume" : "pause" },
		{ "?", "help" },
		{ "q", "quit" },
	};
	const struct hint page[] = { { "Arrows", "scroll" }, { "q", "back" } };
	const struct hint table[] = {
		{ "y", "why" },
		{ sideways, "sort" },
		{ "/", "filter" },
		{ view->request.feed->recall ? "[ ]" : NULL, "history" },
		{ view->request.feed->recall ? NULL : "o", "processes" },
		{ "Enter", "detail" },
		{ "t", tree ? "list" : "tree" },
		{ tree ? "- +" : NULL, "fold" },
		{ "g", "group" },
		{ "p", "profile" },
		{ "a", "places" },
		{ "Space", view->timeline.held ? "resume" : "pause" },
		{ "r", "reverse" },
		{ "?", "help" },
		{ "q", "quit" },
	};

	if (view->pager.title) {
		draw_hints(pen, page, ARRAY_SIZE(page));
	} else if (view->asking_time) {
		pen_format(pen, STYLE_STRONG, "Go to: %s", view->typed_time);
		pen_text(pen, STYLE_CURSOR, " ");
		pen_text(pen, STYLE_FAINT, "  03:10, 2026-03-01 03:10, 2h ago");
	} else if (view->editing) {
		pen_format(pen, STYLE_STRONG, "Filter: %s", view->filter);
		pen_text(pen, STYLE_CURSOR, " ");
		pen_text(pen, STYLE_FAINT, "  Enter keeps it, Esc clears it");
	} else if (view->notice) {
		pen_text(pen, STYLE_CAUTION, view->notice);
	} else if (opened_is_open(&view->opened)) {
		draw_hints(pen, tasks, ARRAY_SIZE(tasks));
	} else {
		draw_hints(pen, table, ARRAY_SIZE(table));
	}
	free(sideways);
}

static void draw_main(struct view *view, struct canvas *canvas)
{
	int rows = canvas->height - HEADER_ROWS - 1, detail = 0;
	bool wants_detail =
		(canvas->height >= TALL) != view->flip_detail && !opened_is_open(&view->opened);
	struct pen pen = { canvas, 1, 0 };

	/* This may use the feed, so it comes before the lines are built. */
	if (wants_detail && timeline_fill_sparklines(&view->timeline))
		view->stale = true;
	view_update(view);
	/* The size of the pane depends on which columns have values. */
	view_scroll(view, view->rows ?: 1);
	if (wants_detail && view_anchor(view))
		detail = detail_rows(view, MIN(rows / 2, rows - TABLE_LEAST));
	draw_when(view, &(struct pen){ canvas, 0, 0 });
	draw_load(view, &pen);
	draw_layout(view, &pen);
	draw_table(view, canvas, HEADER_ROWS, rows - detail);
	if (detail)
		draw_detail(view, canvas, HEADER_ROWS + rows - detail, detail);
}

void draw_view(struct view *view, struct canvas *canvas)
{
	if (view->pager.title)
		pager_draw(&view->pager, canvas);
	else
		draw_main(view, canvas);
	draw_footer(view, &(struct pen){ canvas, canvas->height - 1, 0 });
}

void draw_all_rows(struct view *view, struct canvas *canvas)
{
	struct pen pen = { canvas, 1, 0 };

	view_update(view);
	canvas->height = HEADER_ROWS + 1 + (int)MAX(view->lines.len, 1);
	draw_when(view, &(struct pen){ canvas, 0, 0 });
	draw_load(view, &pen);
	draw_layout(view, &pen);
	draw_table(view, canvas, HEADER_ROWS, canvas->height - HEADER_ROWS);
}
