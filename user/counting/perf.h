/* perf_event_open, and what it takes to call it. */
#pragma once

#include "tally/source.h"

/*
 * Counts everything on cpu. group is a leader's descriptor or -1. Returns a descriptor or -errno.
 */
int perf_open(const struct perf_event_attr *attr, int cpu, int group);

/* The same for a counter that runs from the start, and that perf_read() can read. */
int perf_open_counter(const struct perf_event_attr *attr, int cpu, int group);

/* The same while the cgroup, a descriptor of its directory, has the CPU; -1 is all of them. */
int perf_open_in_cgroup(const struct perf_event_attr *attr, int cgroup, int cpu, int group);

/* Without this, a member that joined a running leader may wait for the next rotation. */
void perf_restart_group(int leader);

/* Totals since it was opened. Returns 0 or a negative errno. */
int perf_read(int fd, struct reading *reading);

/* A plan_trial_fn for this machine. */
enum trial_result perf_trial(const struct plan_counter *counters, size_t count, int cpu, int *code);

/* Raises the soft limit so that this many more descriptors fit, or says how many are needed. */
int perf_reserve_descriptors(size_t count, struct error *err);
