/*
 * How long a cgroup's tasks were throttled, whichever cgroup's limit it was. The kernel has the
 * time for the cgroup's own limit, and from Linux 6.6 its *local* time, which adds the ancestors'
 * limits. The children have the rest. docs/dev/methods.md has the rules.
 */
#pragma once

#include "counting/file_state.h"

/* Adds one sample, after the parent's. */
void throttling_sample(const struct file_states *states, struct file_state *state);

/*
 * Sets the figures of a tally, for states that include each one's parent before it. A cgroup that
 * was throttled without running becomes active. tally is NULL while starting.
 */
void throttling_finish(const struct file_states *states, const struct state_list *list,
		       struct tally *tally);
