#include "top/batch.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "render/output.h"
#include "stat/wait.h"
#include "top/draw.h"

/* No interval comes this much after it is due, and none this far from the future. */
#define LATE_NS (10 * NS_PER_SEC)

enum { USUAL_WIDTH = 200, LEAST_WIDTH = 40, MOST_WIDTH = 1000 };

static int width_of(const struct output *output)
{
	size_t width = output_columns(output, USUAL_WIDTH);

	return (int)MIN(MAX(width, LEAST_WIDTH), MOST_WIDTH);
}

static int print_screen(struct view *view, struct output *output, bool first, struct error *err)
{
	struct canvas canvas = { .width = width_of(output), .glyphs = glyphs_of_locale() };

	view->stale = true;
	draw_all_rows(view, &canvas);
	fputs(first ? "" : "\n", output->file);
	canvas_print(&canvas, output->file);
	canvas_free(&canvas);
	return output_flush(output, err);
}

/* Steps on from the time that is shown, for as far as the history goes. */
static int print_past(struct view *view, struct output *output, uint64_t screens, struct error *err)
{
	struct timeline *timeline = &view->timeline;
	int ret = print_screen(view, output, true, err);

	for (uint64_t printed = 1; !ret && printed < screens && timeline->held; printed++) {
		uint64_t shown_ns = timeline->held->end_ns;

		ret = timeline_step(timeline, false, 0, err);
		if (!ret && timeline_shown(timeline)->end_ns > shown_ns)
			ret = print_screen(view, output, false, err);
	}
	return ret;
}

static int print_newest(struct view *view, struct output *output, uint64_t screens,
			struct error *err)
{
	int ret = 0;

	for (uint64_t back = 1; !ret && back < screens; back++)
		ret = timeline_step(&view->timeline, true, 0, err);
	return ret && ret != -ERANGE ? ret : print_past(view, output, screens, err);
}

/* Whether it would be in vain to wait for another interval. */
static bool has_stopped(const struct feed *feed)
{
	uint64_t now = clock_ns(CLOCK_REALTIME),
		 apart_ns = MAX(now, feed->newest_ns) - MIN(now, feed->newest_ns);

	return feed->is_closed || (feed->newest_ns && apart_ns > feed->interval_ns + LATE_NS);
}

static int print_intervals(struct view *view, struct output *output, uint64_t screens, int signals,
			   struct error *err)
{
	struct timeline *timeline = &view->timeline;
	struct waiter waiter = { .signals = signals,
				 .feed = timeline->feed,
				 .workload = &(struct workload){ 0 } };
	uint64_t printed = 0, deadline = now_ns();
	int ret = 0;

	while (!ret && (!screens || printed < screens)) {
		uint64_t shown_ns = timeline->latest->end_ns;

		deadline = MAX(deadline + timeline->interval_ns, now_ns());
		ret = wait_until(&waiter, timeline->pending, deadline, err);
		if (ret != WAIT_DEADLINE)
			return MIN(ret, 0);
		ret = timeline_read(timeline, err);
		/* A collector may have finished no interval since the last screen. */
		if (!ret && timeline->latest->end_ns != shown_ns)
			ret = print_screen(view, output, !printed++, err);
		else if (!ret && has_stopped(timeline->feed))
			return printed ? error_set(err, -ENODATA,
						   "the collector has stopped recording")
				       : print_newest(view, output, screens, err);
	}
	return ret;
}

int batch_run(struct view *view, uint64_t screens, int signals, struct error *err)
{
	const struct timeline *timeline = &view->timeline;
	struct output output;
	int ret = output_open(&output, NULL, stdout, err);

	if (ret)
		return ret;
	if (timeline->held)
		ret = print_past(view, &output, screens, err);
	else if (has_stopped(timeline->feed))
		ret = print_newest(view, &output, screens, err);
	else
		ret = print_intervals(view, &output, screens, signals, err);
	/* A reader that has seen enough, as head does, is no failure. */
	return ret == -EPIPE ? 0 : ret;
}
