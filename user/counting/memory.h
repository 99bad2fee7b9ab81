/* A cgroup's use of memory, its peak, and its lowest limit. */
#pragma once

#include "counting/file_state.h"

/* Before the controllers are read: has the kernel bring every cgroup's statistics up to date. */
void memory_prepare(const struct file_states *states);

/* Adds one sample, after the parent's. */
void memory_sample(const struct file_states *states, struct file_state *state);

/* Sets the working set, as of the last sample. This may read a file. */
void memory_read_working_set(const struct file_states *states, struct file_state *state);
