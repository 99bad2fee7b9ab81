#include "top/detail.h"

#include <math.h>
#include <sys/param.h>

#include "base/escape.h"
#include "top/causes.h"
#include "top/load.h"

/* The fixed rows are the rule, the path, the labels, the axis and the cores. */
enum {
	FIXED_ROWS = 5,
	LOSS_ROWS = 3,
	SPARKS_MOST = 8,
	TITLE_WIDTH = 10,
	MAX_WIDTH = 13,
	BAR_MOST = 60
};

static const struct topdown_part {
	const char *title;
	enum metric_role role;
	enum style style;
} topdown[SHADES] = {
	{ "retire", METRIC_RETIRING, STYLE_GOOD },
	{ "badspec", METRIC_BAD_SPECULATION, STYLE_ALERT },
	{ "front", METRIC_FRONTEND_BOUND, STYLE_CAUTION },
	{ "back", METRIC_BACKEND_BOUND, STYLE_ACCENT },
};

static const struct field *find_part(const struct view *view, size_t part)
{
	vec_each(field, &view->fields) {
		if (field->seen && field->role == topdown[part].role)
			return field;
	}
	return NULL;
}

static bool has_topdown(const struct view *view)
{
	for (size_t i = 0; i < SHADES; i++) {
		if (!find_part(view, i))
			return false;
	}
	return true;
}

/* The field that is sorted by, and then the others by rank. Returns how many there are. */
static int choose_sparks(const struct view *view, int most, const struct field *sparks[SPARKS_MOST])
{
	int count = 0;

	if (view->sort)
		sparks[count++] = view->sort;
	for (const struct field *field = NULL;
	     count < MIN(most, SPARKS_MOST) &&
	     (field = fields_next_by_rank(&view->fields, PLACE_ALL, field));) {
		if (field != view->sort)
			sparks[count++] = field;
	}
	return count;
}

static int fixed_rows(const struct view *view)
{
	return FIXED_ROWS + has_topdown(view) + (causes_field(view) ? LOSS_ROWS : 0);
}

int detail_rows(const struct view *view, int most)
{
	const struct field *sparks[SPARKS_MOST];
	int fixed = fixed_rows(view);

	return most > fixed ? fixed + choose_sparks(view, most - fixed, sparks) : 0;
}

static void new_row(struct pen *pen, const char *title, int width)
{
	*pen = (struct pen){ pen->canvas, pen->y + 1, 0 };
	pen_fit(pen, STYLE_STRONG, title, width - 1);
	pen->x = width;
}

static void draw_identity(const struct view *view, const struct row *row, struct pen *pen)
{
	static const enum label shown[] = { LABEL_NAMESPACE, LABEL_IMAGE, LABEL_QOS,
					    LABEL_POD,	     LABEL_UNIT,  LABEL_RUNTIME };
	const char *rule = pen->canvas->glyphs->rule;
	char *name = view_row_name(view, row);

	pen_format(pen, STYLE_FAINT, "%s ", rule);
	pen_fit(pen, STYLE_STRONG, name, pen_room(pen) - TITLE_WIDTH);
	free(name);
	pen_text(pen, STYLE_FAINT, view->places == PLACE_ALL ? " " : ", all CPUs ");
	pen_fill(pen, STYLE_FAINT, rule, pen->canvas->width);
	new_row(pen, "", 0);
	pen_fit(pen, STYLE_FAINT, row->cgroup ? row->name : "a group of cgroups", pen_room(pen));
	new_row(pen, "", 0);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		const char *label = label_name(shown[i]), *value = row->labels.value[shown[i]];

		if (!value || (pen->x && (int)(strlen(label) + strlen(value)) >= pen_room(pen)))
			continue;
		pen_format(pen, STYLE_FAINT, "%s ", label);
		pen_format(pen, STYLE_PLAIN, "%s  ", value);
	}
}

/* Only a true zero gets the lowest glyph. */
static const char *ramp(const struct pen *pen, double share)
{
	int step = (int)ceil(MIN(share, 1) * (RAMP_STEPS - 1) - 0.05);

	return pen->canvas->glyphs->ramp[MAX(step, 0)];
}

/* The steps that a sparkline has room for; `each` of them share a column. */
struct step_range {
	const struct sparkline_step *steps;
	size_t count, each;
	int x, width;
};

static bool is_shown(const struct view *view, const struct tally *step)
{
	const struct tally *held = view->timeline.held;

	return held && step->start_ns < held->end_ns && step->end_ns > held->start_ns;
}

static struct step_range choose_steps(const struct view *view, const struct sparklines *sparklines,
				      int x, int room)
{
	struct step_range range = { sparklines->steps.at, sparklines->steps.len, 1, x, 0 };
	size_t most = MAX(room, 1);

	if (view->timeline.in_past) {
		range.each = MAX((range.count + most - 1) / most, 1);
	} else if (range.count > most) {
		range.steps += range.count - most;
		range.count = most;
	}
	range.width = (int)((range.count + range.each - 1) / range.each);
	return range;
}

static void draw_spark(const struct view *view, const struct field *field,
		       const struct step_range *range, struct pen *pen)
{
	size_t index = field - view->fields.at;
	double most = NAN;

	for (size_t i = 0; i < range->count; i++)
		most = fmax(most, range->steps[i].values[index]);
	new_row(pen, field->title, range->x - MAX_WIDTH);
	pen_text(pen, STYLE_FAINT, "max ");
	pen_format(pen, STYLE_PLAIN, "%7s", isnan(most) ? "-" : field_spell(field, most).text);
	pen->x = range->x;
	for (size_t i = 0; i < range->count;) {
		double value = NAN;
		bool shown = false;
		enum style style;

		for (size_t end = MIN(i + range->each, range->count); i < end; i++) {
			value = fmax(value, range->steps[i].values[index]);
			shown |= is_shown(view, range->steps[i].tally);
		}
		style = field->alert && value >= field->alert ? STYLE_ALERT
			: value > 0			      ? STYLE_ACCENT
							      : STYLE_FAINT;
		pen_text(pen, shown ? STYLE_CAUTION : style,
			 isnan(value) ? " " : ramp(pen, value > 0 ? value / most : 0));
	}
}

/* The times of both ends, and a mark under what the table shows if that is not the latest. */
static void draw_axis(const struct view *view, const struct step_range *range, struct pen *pen)
{
	enum { CLOCK_WIDTH = 8 };

	new_row(pen, "", range->x - CLOCK_WIDTH - 2);
	if (!range->count)
		return;
	pen_clock(pen, STYLE_FAINT, tally_wall_start(range->steps[0].tally));
	pen->x = range->x + range->width - CLOCK_WIDTH;
	if (range->width > CLOCK_WIDTH && !view->timeline.held)
		pen_clock(pen, STYLE_FAINT, tally_wall_end(range->steps[range->count - 1].tally));
	for (size_t i = 0; i < range->count; i++) {
		pen->x = range->x + (int)(i / range->each);
		if (is_shown(view, range->steps[i].tally))
			pen_text(pen, STYLE_CAUTION, pen->canvas->glyphs->up);
	}
}

/* One socket's cores, `each` to a column, and its sum as a percentage of one CPU. */
static void draw_socket(const struct place_load *cores, size_t count, size_t each, struct pen *pen)
{
	double cpus = 0;

	pen_format(pen, STYLE_FAINT, "S%d ", cores->socket);
	for (size_t i = 0; i < count;) {
		double share = 0;

		for (size_t end = MIN(i + each, count); i < end; i++) {
			share = fmax(share, cores[i].share);
			cpus += cores[i].share * cores[i].cpus;
		}
		pen_text(pen,
			 share >= 0.9	? STYLE_ALERT
			 : share >= 0.6 ? STYLE_CAUTION
			 : share > 0	? STYLE_GOOD
					: STYLE_FAINT,
			 ramp(pen, share));
	}
	pen_format(pen, STYLE_PLAIN, " %.0f%%  ", 100 * cpus);
}

static void draw_cores(const struct view *view, struct cgroup *anchor, struct pen *pen)
{
	enum { AROUND = 12 };
	struct loads cores =
		loads_of(timeline_shown(&view->timeline), PLACE_CORE, &view->request, anchor);
	int room;
	size_t each;

	new_row(pen, "cores", TITLE_WIDTH);
	room = pen_room(pen);
	for (size_t i = 0; i < cores.len; i++)
		room -= !i || cores.at[i].socket != cores.at[i - 1].socket ? AROUND : 0;
	each = 1 + (cores.len - 1) / MAX(room, 1);
	for (size_t i = 0, first = 0; i < cores.len; i++) {
		if (i + 1 < cores.len && cores.at[i + 1].socket == cores.at[i].socket)
			continue;
		draw_socket(&cores.at[first], i + 1 - first, each, pen);
		first = i + 1;
	}
	if (!cores.len)
		pen_text(pen, STYLE_FAINT, "no clock is being counted");
	vec_free(&cores);
}

static void draw_topdown(const struct view *view, const struct row *row, struct pen *pen)
{
	enum { LEGEND_WIDTH = 52 };
	const struct glyphs *glyphs = pen->canvas->glyphs;
	double values[SHADES], whole = 0, sum = 0;
	int width;

	new_row(pen, "top-down", TITLE_WIDTH);
	for (size_t i = 0; i < SHADES; i++) {
		values[i] = field_value(find_part(view, i), &view->report, row);
		whole += MAX(0, values[i]);
	}
	if (!(whole > 0)) {
		pen_text(pen, STYLE_FAINT, "not counted in this interval");
		return;
	}
	width = MAX(MIN(pen_room(pen) - LEGEND_WIDTH, BAR_MOST), 0);
	for (size_t i = 0; i < SHADES; i++) {
		sum += MAX(0, values[i]);
		pen_fill(pen, topdown[i].style, glyphs->shades[i],
			 TITLE_WIDTH + (int)lround(sum / whole * width));
	}
	for (size_t i = 0; i < SHADES; i++) {
		pen_format(pen, topdown[i].style, " %s", glyphs->shades[i]);
		pen_format(pen, STYLE_PLAIN, "%s %.0f%%", topdown[i].title, values[i]);
	}
}

void draw_detail(struct view *view, struct canvas *canvas, int y, int rows)
{
	struct row *row = view_line(view)->row;
	struct cgroup *anchor = view_anchor(view);
	struct pen pen = { canvas, y, 0 };
	const struct field *sparks[SPARKS_MOST];
	int count = choose_sparks(view, rows - fixed_rows(view), sparks);
	int x = TITLE_WIDTH;
	struct sparklines *sparklines = timeline_sparklines(&view->timeline);
	struct step_range range;

	for (int i = 0; i < count; i++)
		x = MAX(x, (int)text_width(sparks[i]->title) + 1);
	x += MAX_WIDTH;
	sparklines_evaluate(sparklines, &view->request, &view->fields, anchor);
	range = choose_steps(view, sparklines, x, canvas->width - x);

	draw_identity(view, row, &pen);
	for (int i = 0; i < count; i++)
		draw_spark(view, sparks[i], &range, &pen);
	draw_axis(view, &range, &pen);
	if (causes_field(view)) {
		new_row(&pen, "lost to", TITLE_WIDTH);
		draw_reasons(view, row, &pen);
		new_row(&pen, "causes", TITLE_WIDTH);
		draw_causes(view, row, &pen);
		new_row(&pen, "waits", TITLE_WIDTH);
		draw_wait_lengths(view, row, &pen);
	}
	draw_cores(view, anchor, &pen);
	if (has_topdown(view))
		draw_topdown(view, row, &pen);
}
