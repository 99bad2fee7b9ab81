/* Waiting while the counters run. */
#pragma once

#include "cgroup/task_list.h"
#include "cgroup/workload.h"
#include "tally/feed.h"

#define NO_DEADLINE UINT64_MAX

struct waiter {
	int signals; /* from signals_open_for_run() */
	struct feed *feed;
	struct workload *workload;
	const struct task_list *listed; /* the wait ends with the last of these; may be NULL */
	const struct host_paths *paths;
	int signal; /* the one that ended the wait, or 0 */
};

enum { WAIT_DEADLINE, WAIT_ENDED };

/*
 * Services the feed until a monotonic time. Returns WAIT_ENDED sooner if the command or the
 * listed tasks exit or a signal comes, or a negative errno.
 */
int wait_until(struct waiter *waiter, struct tally *tally, uint64_t deadline_ns, struct error *err);
