/*
 * How long a cgroup's tasks were throttled, whichever cgroup's limit it was. cpu.stat has the time
 * for the cgroup's own limit, cpu.stat.local adds the ancestors' limits, and the children have the
 * rest. docs/accuracy.md has the rules.
 */
#pragma once

#include "collect/file_state.h"

/* Notes where a cgroup that existed at the start stands. */
void throttling_start(struct file_states *states, struct file_state *state);

/* Notes that the cgroup was active from since_ns on, so that its parent's reading includes it. */
void throttling_note_activity(struct file_states *states, struct file_state *state,
			      uint64_t since_ns);

/* Adds to the figures for THROTTLING_STATS, once a round. It reads the active descendants too. */
void throttling_read(struct file_states *states, struct file_state *state);

/* Takes a removed cgroup out of the lists, before its state is freed. */
void throttling_forget(struct file_states *states, struct file_state *state);

/* Whether it may be waiting for a limit to be renewed, for all that we know. */
static inline bool throttling_is_possible(const struct file_state *state)
{
	return !state->throttling.read || state->throttling.grew;
}
