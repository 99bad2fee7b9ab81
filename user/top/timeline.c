#include "top/timeline.h"

#include <errno.h>
#include <sys/param.h>

#include "base/log.h"
#include "tally/task_tally.h"

/* Of the sparklines of the past. */
enum { STEPS_BEFORE = 45, STEPS_AFTER = 12 };

static struct tally *new_tally(const struct timeline *timeline)
{
	return tally_new(timeline->feed->columns, PLACE_CPU, timeline->feed->topology);
}

static struct tally *new_sum(const struct timeline *timeline)
{
	return tally_new(timeline->feed->columns, PLACE_ALL, timeline->feed->topology);
}

void timeline_init(struct timeline *timeline, struct feed *feed, uint64_t interval_ns)
{
	*timeline = (struct timeline){ .feed = feed,
				       .interval_ns = interval_ns,
				       .window_ns = MAX(interval_ns, feed->interval_ns) };
	timeline->pending = new_tally(timeline);
	timeline->latest = new_tally(timeline);
}

void timeline_free(struct timeline *timeline)
{
	tally_free(timeline->pending);
	tally_free(timeline->latest);
	tally_free(timeline->held);
	sparklines_free(&timeline->recent);
	sparklines_free(&timeline->past);
}

int timeline_read(struct timeline *timeline, struct error *err)
{
	struct tally *done = timeline->pending, *sum;
	struct feed *feed = timeline->feed;
	int ret;

	if (timeline->recent.steps.len)
		feed_read_files(feed,
				timeline->recent.steps.at[timeline->recent.steps.len - 1].tally,
				NULL);
	/* No key could be pressed while we waited. */
	ret = feed->read(feed, FEED_NO_WAIT, done, err);
	if (ret < 0 || !done->elapsed_ns)
		return MIN(ret, 0);
	sum = new_sum(timeline);
	tally_merge(sum, done);
	sparklines_take(&timeline->recent, sum);
	tally_free(timeline->latest);
	timeline->latest = done;
	timeline->pending = new_tally(timeline);
	return 0;
}

void timeline_pause(struct timeline *timeline)
{
	if (timeline->held)
		return;
	feed_read_files(timeline->feed, timeline->latest, NULL);
	timeline->held = tally_new(timeline->feed->columns, timeline->latest->places.kind,
				   timeline->feed->topology);
	tally_merge(timeline->held, timeline->latest);
	task_tally_merge(timeline->held, timeline->latest);
}

void timeline_resume(struct timeline *timeline)
{
	tally_free(timeline->held);
	timeline->held = NULL;
	timeline->in_past = timeline->has_past = false;
	sparklines_free(&timeline->past);
}

static uint64_t earlier(uint64_t time_ns, uint64_t by_ns)
{
	return time_ns > by_ns ? time_ns - by_ns : 0;
}

static int recall(const struct timeline *timeline, uint64_t from_ns, uint64_t to_ns,
		  struct tally *tally, struct error *err)
{
	return timeline->feed->recall(timeline->feed, from_ns, to_ns, tally, err);
}

static bool has_steps_for(const struct sparklines *sparklines, const struct tally *tally)
{
	const struct sparkline_step *steps = sparklines->steps.at;

	return sparklines->steps.len && steps[0].tally->start_ns <= tally->start_ns &&
	       steps[sparklines->steps.len - 1].tally->end_ns >= tally->end_ns;
}

/* Returns 1 if the history has something there, 0 if not, or a negative errno. */
static int hold(struct timeline *timeline, uint64_t from_ns, uint64_t to_ns, struct error *err)
{
	struct tally *tally = new_tally(timeline);
	int ret = recall(timeline, from_ns, to_ns, tally, err);

	if (ret < 0 || !tally->elapsed_ns) {
		tally_free(tally);
		return MIN(ret, 0);
	}
	tally_free(timeline->held);
	timeline->held = tally;
	timeline->in_past = true;
	timeline->has_past &= has_steps_for(&timeline->past, tally);
	return 1;
}

int timeline_start(struct timeline *timeline, struct error *err)
{
	uint64_t end_ns = timeline->feed->newest_ns;

	return end_ns ? recall(timeline, earlier(end_ns, timeline->window_ns), end_ns,
			       timeline->latest, err)
		      : 0;
}

static int survey(const struct timeline *timeline, uint64_t from_ns, uint64_t to_ns,
		  struct held_times *held, struct error *err)
{
	return timeline->feed->survey(timeline->feed, (struct window){ from_ns, to_ns }, held, err);
}

/* Holds the latest that ends by to_ns, or else the oldest before limit_ns. Returns as hold() does.
 */
static int hold_nearest(struct timeline *timeline, uint64_t to_ns, uint64_t limit_ns,
			struct error *err)
{
	struct held_times held = { 0 };
	int ret = survey(timeline, 0, limit_ns, &held, err);
	uint64_t end_ns = held.len ? held.at[0].start_ns + timeline->window_ns : 0;

	vec_each(each, &held)
		if (each->end_ns <= to_ns + timeline->window_ns)
			end_ns = MAX(end_ns, each->end_ns);
	vec_free(&held);
	if (ret || !end_ns)
		return ret ?: error_set(err, -ERANGE, "the history holds nothing older than this");
	return hold(timeline, earlier(end_ns, timeline->window_ns), end_ns, err);
}

struct window timeline_wall_window(const struct timeline *timeline)
{
	const struct tally *shown = timeline_shown(timeline);

	if (!shown->end_ns)
		return (struct window){ clock_ns(CLOCK_REALTIME), clock_ns(CLOCK_REALTIME) };
	return (struct window){ tally_wall_start(shown), tally_wall_end(shown) };
}

static int require_history(const struct timeline *timeline, struct error *err)
{
	return timeline->feed->recall ? 0
				      : error_usage(err, "only a collector has a history: run "
							 "'cgperf serve', and use --from");
}

int timeline_go(struct timeline *timeline, struct window wall, struct error *err)
{
	uint64_t length_ns = MAX(wall.to_ns - wall.from_ns, timeline->feed->interval_ns);
	uint64_t to_ns = wall.to_ns;
	int ret = require_history(timeline, err);

	if (ret)
		return ret;
	timeline->has_past &= length_ns == timeline->window_ns;
	timeline->window_ns = length_ns;
	ret = hold(timeline, earlier(to_ns, length_ns), to_ns, err);
	if (!ret && (ret = hold_nearest(timeline, to_ns, WALL_TIME_LIMIT, err)) > 0)
		log_info("nothing is held from %s; this is the nearest",
			 time_local(wall.from_ns).text);
	return MIN(ret, 0);
}

int timeline_widen(struct timeline *timeline, struct error *err)
{
	static const uint64_t lengths[] = { 10 * NS_PER_SEC, NS_PER_MINUTE, 10 * NS_PER_MINUTE,
					    NS_PER_HOUR };
	uint64_t end_ns = timeline_wall_window(timeline).to_ns;
	uint64_t length_ns = MAX(timeline->interval_ns, timeline->feed->interval_ns);

	for (size_t i = ARRAY_SIZE(lengths); i--;)
		if (lengths[i] > timeline->window_ns)
			length_ns = lengths[i];
	return timeline_go(timeline, (struct window){ earlier(end_ns, length_ns), end_ns }, err);
}

static int step_back(struct timeline *timeline, uint64_t skip_ns, struct error *err)
{
	uint64_t start_ns = timeline_shown(timeline)->start_ns, to_ns = earlier(start_ns, skip_ns);

	return hold(timeline, earlier(to_ns, timeline->window_ns), to_ns, err)
		       ?: hold_nearest(timeline, to_ns, start_ns, err);
}

/* Returns as hold() does. A gap is stepped over. */
static int step_forward(struct timeline *timeline, uint64_t skip_ns, struct error *err)
{
	uint64_t from_ns = timeline_shown(timeline)->end_ns + skip_ns;
	struct held_times held = { 0 };
	int ret;

	if (from_ns + timeline->window_ns / 2 >= timeline->latest->end_ns)
		return 0;
	ret = hold(timeline, from_ns, from_ns + timeline->window_ns, err)
		      ?: survey(timeline, from_ns, WALL_TIME_LIMIT, &held, err);
	if (!ret && held.len)
		ret = hold(timeline, held.at[0].start_ns, held.at[0].start_ns + timeline->window_ns,
			   err);
	vec_free(&held);
	return ret;
}

static void tell_of_gap(const struct timeline *timeline, struct window before, uint64_t skip_ns)
{
	struct window now = timeline_wall_window(timeline);
	uint64_t from_ns = MIN(before.to_ns, now.to_ns), to_ns = MAX(before.from_ns, now.from_ns);

	if (to_ns > from_ns + skip_ns + timeline->window_ns)
		log_info("stepped over a gap, %s", time_local_range(from_ns, to_ns).text);
}

int timeline_step(struct timeline *timeline, bool back, uint64_t ns, struct error *err)
{
	uint64_t skip_ns = earlier(ns, timeline->window_ns);
	struct window before = timeline_wall_window(timeline);
	int ret = require_history(timeline, err);

	if (ret)
		return ret;
	ret = back ? step_back(timeline, skip_ns, err) : step_forward(timeline, skip_ns, err);
	if (ret > 0)
		tell_of_gap(timeline, before, skip_ns);
	if (!back && ret == 0)
		timeline_resume(timeline);
	return MIN(ret, 0);
}

/* History may hold weeks, so these are the steps around what is shown, as stored sums have them. */
static void choose_stored_steps(const struct timeline *timeline, struct window *window,
				uint64_t *stride_ns)
{
	const struct tally *shown = timeline_shown(timeline);
	uint64_t length_ns = MAX(timeline->window_ns, shown->end_ns - shown->start_ns);
	uint64_t unit = length_ns > 30 * NS_PER_MINUTE ? NS_PER_HOUR
			: length_ns > 10 * NS_PER_SEC + timeline->feed->interval_ns
				? NS_PER_MINUTE
				: timeline->feed->interval_ns;

	*stride_ns = MAX((length_ns + unit / 2) / unit, 1) * unit;
	window->from_ns = earlier(shown->start_ns, STEPS_BEFORE * *stride_ns);
	if (unit != timeline->feed->interval_ns)
		window->from_ns -= window->from_ns % unit;
	window->to_ns = MIN(window->to_ns, shown->end_ns + STEPS_AFTER * *stride_ns);
}

static int fill(struct timeline *timeline, struct sparklines *sparklines, struct error *err)
{
	uint64_t to_ns = MAX(timeline->latest->end_ns, timeline_shown(timeline)->end_ns);
	uint64_t unit = timeline->feed->interval_ns, stride = MAX(timeline->interval_ns, unit);
	struct window window = { earlier(to_ns, SPARKLINE_STEPS * stride), to_ns };
	int ret = 0;

	if (timeline->in_past)
		choose_stored_steps(timeline, &window, &stride);
	sparklines_free(sparklines);
	while (!ret && window.from_ns + unit / 2 < window.to_ns) {
		struct tally *sum = new_sum(timeline);

		to_ns = MIN(window.from_ns + stride, window.to_ns);
		ret = recall(timeline, window.from_ns, to_ns, sum, err);
		window.from_ns = feed_recalled_to(timeline->feed, sum, to_ns);
		if (!ret && sum->elapsed_ns)
			sparklines_take(sparklines, sum);
		else
			tally_free(sum);
	}
	return ret;
}

struct sparklines *timeline_sparklines(struct timeline *timeline)
{
	return timeline->in_past ? &timeline->past : &timeline->recent;
}

bool timeline_fill_sparklines(struct timeline *timeline)
{
	bool *filled = timeline->in_past ? &timeline->has_past : &timeline->has_recent;
	struct error err = { 0 };

	if (!timeline->feed->recall || *filled || !timeline_shown(timeline)->elapsed_ns)
		return false;
	*filled = true;
	if (fill(timeline, timeline_sparklines(timeline), &err))
		log_warn("%s", err.text);
	return true;
}
