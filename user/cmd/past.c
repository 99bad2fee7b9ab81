#include "cmd/past.h"

#include <errno.h>

#include "base/log.h"
#include "history/store_feed.h"

enum { GAPS_SHOWN = 5 };

static int parse_time(const char *option, const char *text, uint64_t latest_ns, uint64_t *wall_ns,
		      struct error *err)
{
	int ret = parse_wall_time(text, clock_ns(CLOCK_REALTIME), latest_ns, wall_ns);

	if (ret == -ERANGE)
		return error_usage(err, "%s: there is no such time as '%s'", option, text);
	if (ret)
		return error_usage(err,
				   "%s takes a time such as 03:10, '2026-03-01 03:10', 'yesterday "
				   "03:10' or '2h ago', not '%s'",
				   option, text);
	return 0;
}

/* A bare time of day is its latest occurrence; for --until, the first one after --since. */
static int parse_ends(const struct options *options, uint64_t latest_ns, struct window *window,
		      struct error *err)
{
	uint64_t *from = &window->from_ns, *to = &window->to_ns, earlier_ns;
	int ret = 0;

	if (options->until)
		ret = parse_time("--until", options->until, latest_ns + NS_PER_DAY, to, err);
	if (!ret && options->since)
		ret = parse_time("--since", options->since, MIN(latest_ns, *to), from, err);
	if (!ret && options->until)
		ret = parse_time("--until", options->until,
				 options->since ? *from + NS_PER_DAY : latest_ns + NS_PER_MINUTE,
				 to, err);
	/* When summer time ends, a time of day comes twice. */
	if (!ret && options->until && options->since &&
	    !parse_wall_time(options->until, clock_ns(CLOCK_REALTIME), *to - 1, &earlier_ns) &&
	    earlier_ns > *from)
		*to = MIN(*to, earlier_ns);
	if (!ret && *from >= *to)
		return error_usage(err, "--until must be later than --since, which is %s",
				   time_local(*from).text);
	return ret;
}

/* In wall times. latest_ns is now, or the end of a saved file. */
static int choose_window(const struct options *options, uint64_t latest_ns, struct window *window,
			 struct error *err)
{
	int ret;

	*window = options->window;
	if (window->to_ns)
		return 0;
	if (options->last_ns && options->since)
		return error_usage(err, "choose either --last or --since");
	window->to_ns = WALL_TIME_LIMIT;
	ret = parse_ends(options, latest_ns, window, err);
	if (options->last_ns) {
		window->to_ns = options->until ? window->to_ns : latest_ns;
		window->from_ns = window->to_ns - MIN(window->to_ns - 1, options->last_ns);
	}
	return ret;
}

/* A clock that was fast has left history in what is now the future. */
static int find_window(struct past *past, const struct options *options, struct archive *archive,
		       struct error *err)
{
	uint64_t latest_ns = archive->is_closed ? archive->newest.end_ns : clock_ns(CLOCK_REALTIME);
	int ret = choose_window(options, latest_ns, &past->asked, err);

	if (options->since && !options->until && !options->window.to_ns && !archive->is_closed)
		past->asked.to_ns = MAX(latest_ns, past->asked.from_ns + 1);
	past->window = past->asked;
	past->advice = archive->advice;
	return ret ?: archive_reach(archive, past->asked, false, err)
			      ?: widen_window(&archive->store, &past->window, err);
}

int past_open(struct past *past, const struct options *options, struct feed **feed,
	      struct error *err)
{
	struct store_feed_setup setup = { .cpus = options->has_cpus ? &options->cpus : NULL };
	bool for_past = options_ask_about_past(options);
	struct archive *archive;
	int ret = archive_open(options->from, for_past, &archive, err);

	*past = (struct past){ 0 };
	if (!ret && for_past)
		ret = find_window(past, options, archive, err);
	if (ret) {
		archive_close(archive);
		return ret;
	}
	setup.window = past->window;
	return store_feed_open(archive, &setup, feed, err);
}

int past_extent(struct feed *feed, struct window *extent, struct error *err)
{
	struct held_times held = { 0 };
	int ret = feed->survey(feed, (struct window){ 0, WALL_TIME_LIMIT }, &held, err);

	*extent = held.len ? (struct window){ held.at[0].start_ns, held.at[held.len - 1].end_ns }
			   : (struct window){ 0 };
	vec_free(&held);
	return ret;
}

static int explain_nothing(const struct past *past, struct feed *feed, struct error *err)
{
	struct window all;
	int ret = past_extent(feed, &all, err);

	if (ret || !all.to_ns)
		return ret ?: error_set(err, -ENODATA, "nothing has been recorded yet");
	return error_set(err, -ENODATA, "nothing was recorded then; the history is from %s%s%s",
			 time_local_range(all.from_ns, all.to_ns).text, past->advice ? "; " : "",
			 past->advice ?: "");
}

static void note_gap(uint64_t from_ns, uint64_t to_ns, size_t *count)
{
	if (++*count <= GAPS_SHOWN)
		log_warn("nothing was recorded from %s (%s)", time_local_range(from_ns, to_ns).text,
			 time_length(to_ns - from_ns).text);
}

/* The interval that is under way is no gap, nor is the future. */
static void explain_gaps(const struct past *past, uint64_t interval_ns,
			 const struct held_times *held)
{
	struct window window = past->window;
	uint64_t last_ns = held->at[held->len - 1].end_ns;
	uint64_t end_ns = MIN(window.to_ns, clock_ns(CLOCK_REALTIME));
	bool starts_late = window.from_ns && held->at[0].start_ns > window.from_ns + interval_ns;
	size_t count = 0;

	if (starts_late && past->advice)
		log_warn("the history holds only %s of that time; %s",
			 time_local_range(held->at[0].start_ns, last_ns).text, past->advice);
	else if (starts_late)
		note_gap(window.from_ns, held->at[0].start_ns, &count);
	for (size_t i = 1; i < held->len; i++)
		note_gap(held->at[i - 1].end_ns, held->at[i].start_ns, &count);
	if (window.to_ns < WALL_TIME_LIMIT && end_ns > last_ns + interval_ns + NS_PER_SEC)
		note_gap(last_ns, end_ns, &count);
	if (count > GAPS_SHOWN)
		log_warn("and there are %zu more gaps; rates leave them all out",
			 count - GAPS_SHOWN);
}

/* Warns if the counted time is not the span's length: the clock was set back, or data is missing.
 */
static void explain_spans(const struct held_times *held, uint64_t interval_ns)
{
	vec_each(span, held) {
		uint64_t length_ns = span->end_ns - span->start_ns;

		if (span->elapsed_ns > length_ns + interval_ns)
			log_warn("the clock was set back, so %s of %s came twice; both are counted",
				 time_length(span->elapsed_ns - length_ns).text,
				 time_local_range(span->start_ns, span->end_ns).text);
		else if (span->elapsed_ns + interval_ns / 2 < length_ns)
			log_warn("nothing was recorded for %s of %s",
				 time_length(length_ns - span->elapsed_ns).text,
				 time_local_range(span->start_ns, span->end_ns).text);
	}
}

int past_explain(const struct past *past, struct feed *feed, const struct held_times *held,
		 struct error *err)
{
	struct window window = past->asked;
	uint64_t start_ns, end_ns;

	if (!held->len)
		return explain_nothing(past, feed, err);
	start_ns = held->at[0].start_ns;
	end_ns = held->at[held->len - 1].end_ns;
	if (start_ns + feed->interval_ns < window.from_ns ||
	    end_ns > window.to_ns + feed->interval_ns)
		log_warn(
			"that time is held only as part of a sum or a long interval, so this is %s",
			time_local_range(start_ns, end_ns).text);
	explain_gaps(past, feed->interval_ns, held);
	explain_spans(held, feed->interval_ns);
	return 0;
}
