#include "cmd/top_batch.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/stat/wait.h"
#include "render/output.h"
#include "tui/draw.h"

enum { USUAL_WIDTH = 200, LEAST_WIDTH = 40, MOST_WIDTH = 1000 };

static int width_of(const struct output *output)
{
	uint64_t width;

	if (parse_u64(getenv("COLUMNS") ?: "", &width) || !width)
		width = output->width ?: USUAL_WIDTH;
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
	if (timeline->held || timeline->feed->is_closed || timeline->feed->fd < 0)
		ret = print_screen(view, &output, true, err);
	else
		ret = print_intervals(view, &output, screens, signals, err);
	/* A reader that has seen enough, as head does, is no failure. */
	return ret == -EPIPE ? 0 : ret;
}
