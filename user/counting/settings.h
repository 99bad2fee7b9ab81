/* The levels that change only when someone sets them: I/O limits, cpusets and freezing. */
#pragma once

#include "counting/file_state.h"

/* Start with only the reader and the topology, which are borrowed. */
struct settings {
	struct controller_reader *reader;
	const struct topology *topology;
	bool has_read;
	uint32_t v1_births; /* rises when cgroup v1 has made a cgroup */
};

/* Reads those that are due, once the sample's news has been taken. */
void settings_read(struct settings *settings, const struct file_states *states);

/* Whether the cgroup has a level, or had one until now. Its parent's must have been sampled. */
static inline bool settings_apply(const struct file_state *state)
{
	return state->settings.is_set || state->settings.has_level ||
	       (state->parent && state->parent->settings.has_level);
}

void settings_sample(const struct file_states *states, struct file_state *state);
