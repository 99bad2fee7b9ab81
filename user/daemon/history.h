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
 * the last. Call it after each read of the feed, before pruning the tree.
 */
void history_add(struct history *history, const struct tally *interval);
struct history_usage history_usage(const struct history *history);
