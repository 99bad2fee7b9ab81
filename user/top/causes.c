#include "top/causes.h"

#include <sys/param.h>

#include "base/clock.h"
#include "render/blame.h"
#include "rows/members.h"
#include "top/names.h"

/* A row that lost less than this share of the time has no cause in the table. */
#define TRIVIAL_SHARE 0.02

#define KILLS (REASON_BIT(REASON_OOM_LIMIT) | REASON_BIT(REASON_OOM_HOST))

enum { SHARE_WIDTH = 8, LEAST_NAME = 10, MOST_NAME = 40 };

static const struct column *column_of(const struct view *view, const struct field *field)
{
	return view->report.headings[field->figure].column;
}

static const struct field *field_of_reasons(const struct view *view, reason_set reasons)
{
	vec_each(field, &view->fields) {
		const struct column *column = column_of(view, field);

		if (field->seen && column && column->reasons == reasons)
			return field;
	}
	return NULL;
}

const struct field *causes_field(const struct view *view)
{
	return field_of_reasons(view, reasons_of_lost_time())
		       ?: field_of_reasons(view, REASONS_CPU_WAIT);
}

double lost_percent(const struct view *view, const struct field *field, const struct row *row)
{
	return (double)row_derived_count(&view->report, row, column_of(view, field)) *
	       field->per_second / view->report.seconds;
}

static const struct row_waits *losses(struct view *view, const struct row *row)
{
	return row_waits_for(&view->report, row, reasons_of_lost_time());
}

/* The other cgroup's name gives way, so that the reason stays whole. */
static char *title_within(const struct row_cause *cause, size_t width)
{
	struct row_cause brief = *cause;
	char *words, *name, *title;

	brief.title = "";
	words = cause_title(&brief);
	brief.title = name =
		name_shorten(title_in_words(cause->title), width - MIN(width, strlen(words)));
	title = cause_title(&brief);
	free(words);
	free(name);
	return title;
}

void add_main_cause(struct view *view, struct row *row, struct grid *grid, size_t width,
		    bool chosen)
{
	const struct row_waits *kills = row_waits_for(&view->report, row, KILLS);
	const struct row_waits *lost = losses(view, row);
	enum style style = chosen ? STYLE_CURSOR : STYLE_PLAIN;
	char *text = NULL;

	if (kills->len) {
		style = chosen ? STYLE_CURSOR_ALERT : STYLE_ALERT;
		text = title_within(kills->causes, width);
	} else if ((double)lost->wait > TRIVIAL_SHARE * view->report.seconds * NS_PER_SEC) {
		text = title_within(lost->causes, width);
	}
	grid_cell(grid, style, text ?: "");
	free(text);
}

static void draw_percent(uint64_t part, uint64_t whole, struct pen *pen)
{
	pen_format(pen, STYLE_ACCENT, " %s  ", blame_percent(part, (double)whole).text);
}

/* Returns false if there is no room for it. */
static bool draw_share(const struct row_cause *cause, uint64_t part, uint64_t whole,
		       struct pen *pen)
{
	int room = MIN(pen_room(pen) - SHARE_WIDTH, MOST_NAME);
	char *text;

	if (room < LEAST_NAME)
		return false;
	text = title_within(cause, room);
	pen_fit(pen, STYLE_PLAIN, text, room);
	draw_percent(part, whole, pen);
	free(text);
	return true;
}

struct event_time {
	const char *event;
	uint64_t ns;
};

static int by_time(const void *left, const void *right)
{
	const struct event_time *a = left, *b = right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

void draw_reasons(struct view *view, struct row *row, struct pen *pen)
{
	const struct row_waits *lost = losses(view, row);
	struct event_time times[REASON_COUNT + 1] = { 0 };

	for (size_t i = 0; i < lost->len; i++) {
		const char *event = reason_info(lost->causes[i].reason)->event;
		struct event_time *time = times;

		while (time->event && strcmp(time->event, event) != 0)
			time++;
		*time = (struct event_time){ event, time->ns + lost->causes[i].wait };
	}
	qsort(times, REASON_COUNT, sizeof(*times), by_time);
	if (view->places != PLACE_ALL)
		pen_format(pen, STYLE_FAINT, "on %s  ", row->place->name);
	if (!lost->wait)
		pen_text(pen, STYLE_FAINT,
			 status_has_value(lost->status) ? "none measured" : "not measured");
	for (const struct event_time *time = times;
	     time->ns && (int)strlen(time->event) + SHARE_WIDTH <= pen_room(pen); time++) {
		pen_text(pen, STYLE_PLAIN, time->event);
		draw_percent(time->ns, lost->wait, pen);
	}
}

void draw_causes(struct view *view, struct row *row, struct pen *pen)
{
	const struct row_waits *kills = row_waits_for(&view->report, row, KILLS);
	const struct row_waits *lost = losses(view, row);

	if (kills->wait)
		pen_format(pen, STYLE_ALERT, "%.0f OOM kill%s  ", (double)kills->wait,
			   kills->wait == 1 ? "" : "s");
	for (size_t i = 0; i < lost->len; i++)
		if (!draw_share(&lost->causes[i], lost->causes[i].wait, lost->wait, pen))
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

static void tell_of_kill(struct view *view, struct cgroup *victim)
{
	const struct labels *labels = member_labels(&view->request, victim);
	char *line = xasprintf("%s: OOM kill in %s",
			       time_local(tally_wall_end(view->timeline.latest)).text,
			       labels->title ?: victim->path);

	view_message(view, line);
	free(line);
}

void tell_of_kills(struct view *view)
{
	cell_each(cell, view->timeline.latest)
		vec_each(cause, &cell->waits.causes)
			if (REASON_BIT(cause->reason) & KILLS &&
			    member_is_selected(&view->request, cell->key.cgroup))
				tell_of_kill(view, cell->key.cgroup);
}
