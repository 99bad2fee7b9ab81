#include "tui/timeline.h"

#include <errno.h>
#include <sys/param.h>

#include "base/log.h"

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
	timeline->pending = timeline->latest;
	timeline->latest = done;
	tally_clear(timeline->pending);
	return 0;
}

void timeline_pause(struct timeline *timeline)
{
	if (timeline->held)
		return;
	feed_read_files(timeline->feed, timeline->latest, NULL);
	timeline->held = new_tally(timeline);
	tally_merge(timeline->held, timeline->latest);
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
	return 1;
}

int timeline_start(struct timeline *timeline, uint64_t last_ns, uint64_t now_ns, struct error *err)
{
	uint64_t end_ns;
	int ret;

	if (!timeline->feed->recall)
		return 0;
	/* An interval is recalled by its middle, and the one under way is not there yet. */
	ret = recall(timeline,
		     earlier(now_ns, timeline->window_ns + timeline->feed->interval_ns / 2), now_ns,
		     timeline->latest, err);
	if (ret < 0 || !last_ns)
		return MIN(ret, 0);
	timeline->window_ns = MAX(last_ns, timeline->feed->interval_ns);
	end_ns = timeline->latest->end_ns ? timeline->latest->end_ns : now_ns;
	ret = hold(timeline, earlier(end_ns, timeline->window_ns), end_ns, err);
	return MIN(ret, 0);
}

/* When the history before to_ns begins; to_ns if there is none. */
static int find_oldest(const struct timeline *timeline, uint64_t to_ns, uint64_t *oldest_ns,
		       struct error *err)
{
	struct tally *all = new_sum(timeline);
	int ret = recall(timeline, 0, to_ns, all, err);

	*oldest_ns = all->elapsed_ns ? all->start_ns : to_ns;
	tally_free(all);
	return ret;
}

/* Returns as hold() does. */
static int step_back(struct timeline *timeline, uint64_t skip_ns, struct error *err)
{
	uint64_t start_ns = timeline_shown(timeline)->start_ns, oldest_ns;
	uint64_t to_ns = earlier(start_ns, skip_ns);
	int ret = hold(timeline, earlier(to_ns, timeline->window_ns), to_ns, err);

	if (ret)
		return ret;
	ret = find_oldest(timeline, start_ns, &oldest_ns, err);
	if (ret)
		return ret;
	if (oldest_ns >= start_ns)
		return error_set(err, -ERANGE, "the collector holds nothing older than this");
	return hold(timeline, oldest_ns, oldest_ns + timeline->window_ns, err);
}

int timeline_step(struct timeline *timeline, bool back, uint64_t ns, struct error *err)
{
	uint64_t skip_ns = earlier(ns, timeline->window_ns);
	uint64_t from_ns = timeline_shown(timeline)->end_ns + skip_ns;
	int ret = 0;

	if (!timeline->feed->recall)
		return error_usage(
			err, "only a collector has a history: run 'cgperf serve', and use --from");
	if (back)
		ret = step_back(timeline, skip_ns, err);
	else if (from_ns + timeline->window_ns / 2 < timeline->latest->end_ns)
		ret = hold(timeline, from_ns, from_ns + timeline->window_ns, err);
	if (!back && ret == 0)
		timeline_resume(timeline);
	return MIN(ret, 0);
}

/* The past goes into as few steps as sparklines hold, and the recent into one for each interval. */
static int fill(struct timeline *timeline, struct sparklines *sparklines, struct error *err)
{
	uint64_t to_ns = MAX(timeline->latest->end_ns, timeline_shown(timeline)->end_ns);
	uint64_t unit = timeline->feed->interval_ns, stride = MAX(timeline->interval_ns, unit);
	uint64_t from_ns = earlier(to_ns, SPARKLINE_STEPS * stride);
	int ret = timeline->in_past ? find_oldest(timeline, to_ns, &from_ns, err) : 0;

	if (timeline->in_past)
		stride = ((to_ns - from_ns) / SPARKLINE_STEPS / unit + 1) * unit;
	sparklines_free(sparklines);
	while (!ret && from_ns + unit / 2 < to_ns) {
		struct tally *sum = new_sum(timeline);

		ret = recall(timeline, from_ns, MIN(from_ns + stride, to_ns), sum, err);
		from_ns += stride;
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
