/* The one record in which counts are summed, for every cgroup and every kind of place. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The part that adds up. Times are nanoseconds during which the cgroup had a CPU. */
struct count {
	uint64_t value;	  /* already scaled, per CPU and per interval */
	uint64_t enabled; /* the event was wanted */
	uint64_t running; /* it was on a counter */
	uint64_t blind;	  /* the part of enabled for which nothing could be estimated */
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
	sum->value += more->value;
	sum->enabled += more->enabled;
	sum->running += more->running;
	sum->blind += more->blind;
}

static inline void counts_add(struct count *sums, const struct count *more, size_t len)
{
	for (size_t i = 0; i < len; i++)
		count_add(&sums[i], &more[i]);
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
