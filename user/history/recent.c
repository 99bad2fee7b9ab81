#include "history/recent.h"

#include <sys/param.h>

#include "history/protocol.h"

/* A live client asks at least every two seconds. */
#define SPAN_MIN_NS (10 * NS_PER_SEC)

/* What malloc and our array spend on each interval. */
enum { OVERHEAD = 32 };

struct history {
	struct feed *feed;
	struct history_limits limits;
	VEC(struct interval *) intervals; /* the oldest first */
	uint64_t first;			  /* its number */
	size_t bytes;
	uint64_t removed_ns; /* of the latest removal that an interval tells of */
};

struct removals {
	struct cgroup **at;
	size_t len, cap;
};

struct history *history_new(struct feed *feed, const struct history_limits *limits)
{
	struct history *history = xcalloc(1, sizeof(*history));

	history->feed = feed;
	history->limits = *limits;
	return history;
}

void history_free(struct history *history)
{
	if (!history)
		return;
	vec_each(interval, &history->intervals)
		free(*interval);
	vec_free(&history->intervals);
	history->feed->tree->keep_from_ns = 0;
	free(history);
}

static size_t cost(const struct interval *interval)
{
	return sizeof(*interval) + interval->len + OVERHEAD;
}

struct interval *history_hold(struct history *history, uint64_t number)
{
	if (number - history->first >= history->intervals.len)
		return NULL;
	history->intervals.at[number - history->first]->holds++;
	return history->intervals.at[number - history->first];
}

void history_release(struct history *history, struct interval *interval)
{
	if (!interval || --interval->holds)
		return;
	history->bytes -= cost(interval);
	free(interval);
}

uint64_t history_end_ns(const struct history *history)
{
	size_t len = history->intervals.len;

	return len ? history->intervals.at[len - 1]->end_ns : 0;
}

static void trim(struct history *history)
{
	uint64_t span_ns = MAX(history->limits.span_ns, SPAN_MIN_NS),
		 end_ns = history_end_ns(history);
	struct interval **at = history->intervals.at;
	size_t gone = 0;

	while (gone + 1 < history->intervals.len &&
	       (history->bytes > history->limits.bytes || end_ns - at[gone]->end_ns >= span_ns))
		history_release(history, at[gone++]);
	history->first += gone;
	history->intervals.len -= gone;
	if (gone)
		memmove(at, at + gone, history->intervals.len * sizeof(*at));
}

void history_set_limits(struct history *history, const struct history_limits *limits)
{
	history->limits = *limits;
	trim(history);
}

bool history_has_removal(const struct history *history, const struct cgroup *cgroup)
{
	return cgroup->removed_ns && cgroup->removed_ns <= history->removed_ns;
}

void history_await_removals(struct history *history)
{
	history->feed->tree->keep_from_ns = history->removed_ns + 1;
}

static void note_removed(struct removals *removals, struct cgroup *cgroup)
{
	for (; cgroup && cgroup->removed_ns; cgroup = cgroup->parent)
		vec_push(removals, cgroup);
}

static int compare_serials(const void *a, const void *b)
{
	uint64_t left = (*(struct cgroup *const *)a)->serial;
	uint64_t right = (*(struct cgroup *const *)b)->serial;

	return (left > right) - (left < right);
}

/*
 * A removed cgroup lives on as a few bytes in the last interval that has to do with it, which
 * outlasts all of its counts. Tasks that are dying may still count after the removal.
 */
static void put_removals(struct history *history, struct bytes *out, const struct tally *tally)
{
	const struct feed *feed = history->feed;
	struct removals removals = { 0 };

	vec_each(cgroup, &feed->tree->removed)
		if (!history_has_removal(history, *cgroup))
			note_removed(&removals, *cgroup);
	cell_each(cell, tally) {
		const struct cell *soon =
			tally->cells.at[MIN(cell->position + 4, tally->cells.len - 1)];

		labels_prefetch(soon->key.cgroup->labels);
		/* Now, because a runtime's files go when its container does. */
		namer_labels(feed->namer, cell->key.cgroup, tally->end_ns);
		if (!feed->tree->removed.len)
			continue;
		note_removed(&removals, cell->key.cgroup);
		vec_each(cause, &cell->waits.causes)
			note_removed(&removals, cause->cgroup);
	}
	vec_sort(&removals, compare_serials);
	vec_each(cgroup, &removals)
		namer_labels(feed->namer, *cgroup, tally->end_ns);
	vec_each(each, &removals) {
		if (each == removals.at || *each != each[-1])
			put_cgroup(out, *each, (*each)->labels, (*each)->removed_ns);
		history->removed_ns = MAX(history->removed_ns, (*each)->removed_ns);
	}
	history_await_removals(history);
	vec_free(&removals);
}

void history_add(struct history *history, const struct tally *tally)
{
	struct interval head = { tally->start_ns, tally->end_ns, .holds = 1 }, *interval;
	struct bytes frames = { 0 };

	put_removals(history, &frames, tally);
	head.removed_len = frames.len;
	put_tally(&frames, tally);
	head.len = frames.len;
	interval = xreallocarray(NULL, 1, sizeof(head) + head.len);
	*interval = head;
	memcpy(interval->frames, frames.at, frames.len);
	vec_free(&frames);
	vec_push(&history->intervals, interval);
	history->bytes += cost(interval);
	trim(history);
}

struct history_usage history_usage(const struct history *history)
{
	uint64_t start_ns = history->intervals.len ? history->intervals.at[0]->start_ns : 0;

	return (struct history_usage){ history_end_ns(history) - start_ns, history->bytes };
}

struct feed *history_feed(const struct history *history)
{
	return history->feed;
}

struct history_range history_range(const struct history *history)
{
	return (struct history_range){ history->first, history->first + history->intervals.len };
}

/* By their middles: ranges that keep the same beat then get one each, however late a timer was. */
static uint64_t first_after(const struct history *history, uint64_t time_ns)
{
	size_t count = history->intervals.len;

	for (; count; count--) {
		const struct interval *interval = history->intervals.at[count - 1];

		if (interval->end_ns - (interval->end_ns - interval->start_ns) / 2 <= time_ns)
			break;
	}
	return history->first + count;
}

struct history_range history_find(const struct history *history, uint64_t from_ns, uint64_t to_ns)
{
	return (struct history_range){ first_after(history, MIN(from_ns, to_ns)),
				       first_after(history, to_ns) };
}
