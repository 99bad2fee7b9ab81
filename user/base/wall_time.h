/* Times of day, as people type and read them. A wall time is nanoseconds since 1970, in UTC. */
#pragma once

#include "base/clock.h"

#define NS_PER_MINUTE (60 * NS_PER_SEC)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

/* Every wall time is below this one, in the year 2116, so sums of two cannot overflow. */
#define WALL_TIME_LIMIT (UINT64_C(1) << 62)

struct time_text {
	char text[64];
};

/* Added to a monotonic time, it gives the wall time. It changes only when the clock is set. */
uint64_t wall_offset_ns(void);

/*
 * Reads "03:10", "2026-03-01 03:10:05", RFC 3339, "@EPOCH", "yesterday 03:10", "2h ago" or "now",
 * in local time unless it has a zone. A time of day alone is the latest such that is not after
 * latest_ns. Returns 0, -EINVAL, or -ERANGE for a date or time that does not exist.
 */
int parse_wall_time(const char *text, uint64_t now_ns, uint64_t latest_ns, uint64_t *wall_ns);

/* The first time after this one at which the local clock shows a multiple of step_ns. */
uint64_t time_next_step(uint64_t wall_ns, uint64_t step_ns);

/* "2026-03-01T03:10:05.250Z" */
struct time_text time_rfc3339(uint64_t wall_ns);

/* "2026-03-01 03:10:05", in local time, to the nearest second. */
struct time_text time_local(uint64_t wall_ns);

/* "2026-03-01 03:10:05 to 03:15:05 CET"; each end has its date and zone if those differ. */
struct time_text time_local_range(uint64_t from_ns, uint64_t to_ns);

/* "2.5 s", "12 min", "3.5 h" or "7 days". */
struct time_text time_length(uint64_t ns);
