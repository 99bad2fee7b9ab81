/* A plan's counters as the kernel's own per-cgroup events, with no BPF: what perf stat -G opens. */
#pragma once

#include "tally/source.h"

struct cgroup_event {
	int fd, column;
	bool repeated; /* the descriptor is an earlier one's */
};

struct cgroup_events {
	struct cgroup_event *at;
	size_t len, cap;
};

/* For one cgroup, given as a descriptor, on one CPU. Close them whether or not this succeeds. */
int cgroup_events_open(struct cgroup_events *events, const struct plan *plan, int cgroup, int cpu,
		       struct error *err);

/* Sets readings[column] to the totals since they were opened, for each column that was. */
void cgroup_events_read(const struct cgroup_events *events, struct reading *readings);
void cgroup_events_close(struct cgroup_events *events);
