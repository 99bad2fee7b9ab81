/* The totals that only a cgroup's files have: pressure, and user and system time. */
#pragma once

#include "counting/file_state.h"

#define FILE_TOTALS (PRESSURE_STATS | STAT_BIT(CGROUP_USER_TIME) | STAT_BIT(CGROUP_SYSTEM_TIME))

/* Whether any can have grown since they were last read. */
bool file_totals_are_due(const struct file_states *states, const struct file_state *state);

/* For reading in every tally, after the parent: opens only the files whose totals can have grown.
 */
void file_totals_follow(const struct file_states *states, struct file_state *state);

/*
 * For reading now and then: sets the figures of a tally of elapsed_ns, at the time `now`. If the
 * last reading was not about a tally ago, they are estimates from the average since then.
 */
void file_totals_read(const struct file_states *states, struct file_state *state, uint64_t now,
		      uint64_t elapsed_ns);

/* By how much a reading's span may differ from its tally's, since files are read after counters. */
static inline uint64_t span_slack_ns(uint64_t elapsed_ns)
{
	return elapsed_ns / 20 + 20 * NS_PER_MS;
}
