/* The collector's recent intervals, packed as they are sent to clients. */
#pragma once

#include "base/clock.h"
#include "count/feed.h"

#define HISTORY_DEFAULT_NS (900 * NS_PER_SEC)
#define HISTORY_DEFAULT_BYTES ((size_t)64 << 20)

/* The oldest intervals go when either is passed. Live clients need a few seconds, which stay. */
struct history_limits {
	uint64_t span_ns;
	size_t bytes;
};

struct history_usage {
	uint64_t span_ns;
	size_t bytes;
};

struct history;

/* feed must outlive the history, which holds none of its cgroups. */
struct history *history_new(struct feed *feed, const struct history_limits *limits);
void history_free(struct history *history);
void history_set_limits(struct history *history, const struct history_limits *limits);

/*
 * Keeps a copy of one interval, a tally by PLACE_CPU, and the names of the cgroups removed since
 * the last, which the tree is made to keep until then.
 */
void history_add(struct history *history, const struct tally *tally);
struct history_usage history_usage(const struct history *history);

/* The rest is for answering queries. */

struct interval {
	uint64_t start_ns, end_ns;
	unsigned int holds;
	size_t removed_len; /* the frames up to here name removed cgroups; the rest are the counts
			     */
	size_t len;
	uint8_t frames[];
};

/* Intervals are numbered as they come. Those held are from first up to but not including next. */
struct history_range {
	uint64_t first, next;
};

struct feed *history_feed(const struct history *history);
struct history_range history_range(const struct history *history);

/* Those whose middles lie after from_ns, up to to_ns. */
struct history_range history_find(const struct history *history, uint64_t from_ns, uint64_t to_ns);

/* Of the newest interval, or 0. */
uint64_t history_end_ns(const struct history *history);

/* Whether an interval has told of the removal of this cgroup. */
bool history_has_removal(const struct history *history, const struct cgroup *cgroup);

/* Makes the tree keep the others for history_add(), which does so too from its first call on. */
void history_await_removals(struct history *history);

/* NULL if it is gone. A held interval stays valid, and counts against the limit, until released. */
struct interval *history_hold(struct history *history, uint64_t number);
void history_release(struct history *history, struct interval *interval);
