/* The one record in which counts are summed, for every cgroup and every kind of place. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#include "plan/columns.h"

/*
 * Times are nanoseconds during which the cgroup had a CPU. For a column that includes descendants
 * they are elapsed time, and for a level both are the monotonic time of the reading.
 */
struct count {
	uint64_t value;	    /* already scaled, per CPU and per interval */
	uint64_t enabled;   /* the event was wanted */
	uint64_t running;   /* it was on a counter */
	uint64_t uncounted; /* the part of enabled for which nothing could be estimated */
	uint64_t doubt;	    /* the true count is within this much of value */
};

/*
 * The CPUs of a place are those being counted that share:
 *
 *   all      nothing
 *   cpu      their number               CPU3
 *   core     socket, die and core id    S0-D0-C1
 *   cluster  socket, die and cluster    S0-D0-CLS0
 *   cache    their last-level cache     S0-D0-L3-ID0
 *   die      socket and die             S0-D0
 *   socket   their package              S0
 *   node     their NUMA node            N0
 */
struct aggregate {
	struct count count;
	int cpus;    /* how many CPUs went in */
	bool failed; /* a CPU was offline or unreadable for some of the time */
};

/* An error of less than this share is within what scaling gets wrong anyway. */
enum { NEGLIGIBLE_ONE_IN = 100 };

/* From best to worst. The last two have no value. */
enum status {
	STATUS_OK,
	STATUS_SCALED,
	STATUS_PARTIAL,
	STATUS_NOT_COUNTED,
	STATUS_NOT_SUPPORTED,
};

static inline void count_add(struct count *sum, const struct count *more)
{
	*sum = (struct count){ sum->value + more->value, sum->enabled + more->enabled,
			       sum->running + more->running, sum->uncounted + more->uncounted,
			       sum->doubt + more->doubt };
}

/* Merges two counts of one column, from other times or other CPUs, in either order. */
static inline void count_merge(struct count *sum, const struct count *more, enum merge_rule rule)
{
	uint64_t enabled = sum->enabled, running = MAX(sum->running, more->running);
	uint64_t most = MAX(sum->value, more->value);

	if (__builtin_expect(rule == MERGE_ADD || rule == MERGE_SUBTREE, 1)) {
		count_add(sum, more);
	} else if (rule == MERGE_MAX) {
		count_add(sum, more);
		sum->value = most;
	} else if (more->enabled > enabled) {
		*sum = *more;
	} else if (more->enabled == enabled) {
		count_add(sum, more);
		sum->enabled = enabled;
		sum->running = running;
	}
}

/* Both have one count per column. */
static inline void counts_merge(struct count *sums, const struct count *more,
				const struct columns *columns)
{
	const struct column *column = columns->at;

	for (size_t i = 0, len = columns->len; i < len; i++)
		count_merge(&sums[i], &more[i], column[i].merge);
}

/* Whether the doubt is enough to make the count partial. */
static inline bool count_is_doubtful(const struct count *count)
{
	return count->doubt > count->value / NEGLIGIBLE_ONE_IN;
}

static inline bool status_has_value(enum status status)
{
	return status < STATUS_NOT_COUNTED;
}

/* "ok", "not-counted" and so on. */
const char *status_name(enum status status);
enum status aggregate_status(const struct aggregate *aggregate);

/* Running over enabled time; 1 for a cgroup that did not run. */
double count_coverage(const struct count *count);
