/*
 * The lowest CPU quota of each cgroup, and the CPU time that it allowed. The kernel does not record
 * when a quota changed, so the file of each is watched for writes.
 */
#pragma once

#include "counting/file_state.h"

struct quota_watch {
	int fd; /* inotify's; with -1, the time of a change is only known to within a sample */
	struct pointer_map by_watch;
};

/* Notes the writes that are waiting. `now` is 0 if they may have waited for long. */
void quota_watch_read(struct quota_watch *watch, uint64_t now);
void quota_watch_forget(struct quota_watch *watch, struct file_state *state);

/* Adds one sample, after the parent's. */
void quota_sample(struct quota_watch *watch, const struct file_states *states,
		  struct file_state *state);
