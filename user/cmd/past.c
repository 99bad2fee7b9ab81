#include "cmd/past.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "history/socket_feed.h"
#include "store/store_feed.h"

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
	uint64_t *from = &window->from_ns, *to = &window->to_ns;
	int ret = 0;

	if (options->until)
		ret = parse_time("--until", options->until, latest_ns + NS_PER_DAY, to, err);
	if (!ret && options->since)
		ret = parse_time("--since", options->since, MIN(latest_ns, *to), from, err);
	if (!ret && options->until)
		ret = parse_time("--until", options->until,
				 options->since ? *from + NS_PER_DAY : latest_ns + NS_PER_MINUTE,
				 to, err);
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

static const struct cpuset *cpus_of(const struct options *options)
{
	return options->has_cpus ? &options->cpus : NULL;
}

static int open_files(struct past *past, const char *path, const struct options *options,
		      struct feed **feed, struct error *err)
{
	struct store store;
	int ret = store_open(&store, path, err) ?: store_span(&store, &past->stored, err);

	past->is_file = store.is_file;
	if (!ret && !past->stored.end_ns)
		ret = error_set(err, -ENODATA,
				"%s holds no history; 'cgperf serve --data-dir DIR' records it",
				path);
	if (!ret)
		ret = choose_window(options,
				    store.is_file ? past->stored.end_ns : clock_ns(CLOCK_REALTIME),
				    &past->window, err);
	if (!ret)
		ret = store_feed_open(&store,
				      &(struct store_feed_setup){ past->window, cpus_of(options) },
				      feed, err);
	store_close(&store);
	return ret;
}

static uint64_t to_monotonic(uint64_t wall_ns, uint64_t offset_ns)
{
	if (!wall_ns || wall_ns == WALL_TIME_LIMIT)
		return wall_ns;
	return (int64_t)(wall_ns - offset_ns) > 0 ? wall_ns - offset_ns : 1;
}

/* Switches to the data directory, unless recording is failing and memory covers the window. */
static void try_data_dir(struct past *past, const struct options *options, struct feed **feed)
{
	const struct data_dir_notice *notice = socket_feed_data_dir(*feed);
	bool in_memory = notice && past->window.from_ns >= notice->memory_from_ns;
	struct past recorded = { 0 };
	struct error err = { 0 };
	struct feed *files = NULL;
	int ret;

	if (!notice || (in_memory && !notice->recording))
		return;
	ret = open_files(&recorded, notice->path, options, &files, &err);
	if (ret && ret != -ENODATA && !in_memory)
		log_warn("only the collector's memory is used: %s", err.text);
	if (ret)
		return;
	(*feed)->close(*feed);
	*feed = files;
	*past = recorded;
}

int past_open(struct past *past, const struct options *options, struct feed **feed,
	      struct error *err)
{
	uint64_t offset_ns = wall_offset_ns();
	struct window wall;
	int ret;

	*past = (struct past){ 0 };
	if (options->from_files)
		return open_files(past, options->from, options, feed, err);
	ret = choose_window(options, clock_ns(CLOCK_REALTIME), &wall, err);
	if (ret)
		return ret;
	past->window = (struct window){ to_monotonic(wall.from_ns, offset_ns),
					to_monotonic(wall.to_ns, offset_ns) };
	ret = socket_feed_open(options->from ?: DEFAULT_SOCKET, cpus_of(options), feed, err);
	if ((ret == -ENOENT || ret == -ECONNREFUSED) && !options->from &&
	    !access(DEFAULT_DATA_DIR, F_OK))
		return open_files(past, DEFAULT_DATA_DIR, options, feed, err);
	if (!ret)
		try_data_dir(past, options, feed);
	return ret;
}

static bool is_recent(const struct options *options)
{
	return options->last_ns && !options->until && !options->window.to_ns;
}

static struct time_text range_text(const struct feed *feed, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t offset_ns = feed_wall_offset(feed);

	return time_local_range(from_ns + offset_ns, to_ns + offset_ns);
}

static int explain_nothing(const struct past *past, const struct options *options,
			   struct error *err)
{
	if (past->stored.end_ns)
		return error_set(err, -ENODATA, "nothing was recorded then; the history is from %s",
				 time_local_range(past->stored.start_ns, past->stored.end_ns).text);
	if (is_recent(options))
		return error_set(err, -ENODATA,
				 "the collector holds nothing from the last %g s yet",
				 (double)options->last_ns / NS_PER_SEC);
	return error_set(err, -ENODATA,
			 "the collector holds nothing from then; to keep more than its --history, "
			 "give it a --data-dir");
}

static void explain_memory(const struct past *past, const struct options *options,
			   const struct feed *feed, const struct held_time *held)
{
	uint64_t now = now_ns(), slack_ns = now - MIN(now, held->end_ns) + NS_PER_SEC;

	if (is_recent(options) && held->elapsed_ns + slack_ns < options->last_ns)
		log_warn("asked for the last %g s, but the collector holds only %.1f s of it",
			 (double)options->last_ns / NS_PER_SEC,
			 (double)held->elapsed_ns / NS_PER_SEC);
	else if (!is_recent(options) && past->window.from_ns &&
		 held->start_ns > past->window.from_ns + feed->interval_ns)
		log_warn("the collector holds only %s of that time",
			 range_text(feed, held->start_ns, held->end_ns).text);
}

static void note_gap(uint64_t from_ns, uint64_t to_ns, size_t *count)
{
	if (++*count <= GAPS_SHOWN)
		log_warn("nothing was recorded from %s (%s)", time_local_range(from_ns, to_ns).text,
			 time_length(to_ns - from_ns).text);
}

/* The interval that is under way is no gap, nor is the future. */
static void explain_gaps(struct window window, uint64_t interval_ns, const struct held_times *held)
{
	uint64_t last_ns = held->at[held->len - 1].end_ns;
	uint64_t end_ns = MIN(window.to_ns, clock_ns(CLOCK_REALTIME));
	size_t count = 0;

	if (window.from_ns && held->at[0].start_ns > window.from_ns + interval_ns)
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

int past_explain(const struct past *past, const struct options *options, const struct feed *feed,
		 const struct held_times *held, struct error *err)
{
	struct window window = past->window;
	uint64_t start_ns, end_ns;

	if (!held->len)
		return explain_nothing(past, options, err);
	if (!feed->wall_times) {
		explain_memory(past, options, feed, held->at);
		return 0;
	}
	start_ns = held->at[0].start_ns;
	end_ns = held->at[held->len - 1].end_ns;
	if (start_ns + feed->interval_ns < window.from_ns ||
	    end_ns > window.to_ns + feed->interval_ns)
		log_warn("that time is held only in sums of minutes or hours, so this is %s",
			 time_local_range(start_ns, end_ns).text);
	explain_gaps(window, feed->interval_ns, held);
	explain_spans(held, feed->interval_ns);
	return 0;
}
