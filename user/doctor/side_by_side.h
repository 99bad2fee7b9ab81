/* Counts one run of the test tasks twice at once: through cgperf, and through the kernel. */
#pragma once

#include "counting/counting.h"
#include "doctor/test_tasks.h"

enum side { SIDE_CGPERF, SIDE_KERNEL, SIDES };

struct side_by_side {
	struct plan plans[SIDES];
	struct count *counts[SIDES][TEST_TASKS]; /* one for each column of that side's plan */
};

struct side_by_side_setup {
	const struct host_paths *paths;
	const struct cgroup_mount *mount;
	struct topology *topology;
	int cpu;
	int runs; /* of the tasks, one after another */
	bool with_faults;
};

/* The plans must have been built for that CPU. */
int side_by_side_count(struct side_by_side *both, const struct side_by_side_setup *setup,
		       const struct test_tasks *tasks, struct error *err);

/* The plans too. */
void side_by_side_free(struct side_by_side *both);
