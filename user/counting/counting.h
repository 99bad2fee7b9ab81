/* The source that counts with perf events and BPF. */
#pragma once

#include "cgroup/mount.h"
#include "counting/count_program.h"
#include "tally/task_scope.h"

/* The default of serve --max-overhead. */
#define SERVE_MAX_OVERHEAD 0.01

/* Everything here is borrowed and must outlive the source. */
struct counting_setup {
	struct plan *plan; /* columns whose counters the kernel refuses are marked unsupported */
	const struct host_paths *paths;
	const struct cgroup_mount *mount;
	struct topology *topology;
	struct cgroup_tree *tree;  /* filled with the cgroups that exist */
	const struct cpuset *cpus; /* NULL for all, those that come online later included */
	bool force_helper;
	bool splits_tasks; /* counting_split_tasks() may be called */

	/* The share of a CPU that reading hardware counters may take; 0 for any. */
	double max_overhead;
	bool times_hooks; /* for each snapshot's hook_ns */
};

int counting_open(const struct counting_setup *setup, struct source **out, struct error *err);

/* From the next snapshot on, these tasks are counted apart. source is as below. */
void counting_split_tasks(struct source *source, const struct task_scope *scope);

/* What one reading of the hardware counters takes on a CPU, in ns; 0 without a budget for it. */
uint64_t counting_reading_cost(const struct source *source, int cpu);

/* source must have come from counting_open(). */
struct read_path counting_read_path(const struct source *source);
