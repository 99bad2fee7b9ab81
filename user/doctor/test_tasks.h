/* Two tasks, each in a scratch cgroup, that take turns on one CPU with unlike work. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "cgroup/mount.h"

enum { TEST_TASKS = 2 };

struct test_task {
	const char *name;
	uint64_t cgroup_id;
	int perf_cgroup; /* a descriptor of its directory, for perf_event_open */
	pid_t pid;
};

struct test_tasks {
	struct test_task at[TEST_TASKS];
	struct strings directories; /* those that were made, parents first */
	int control;		    /* a socket to the first task */
};

/* Leaves them asleep in their cgroups. Stop them whether or not this succeeds. */
int test_tasks_start(struct test_tasks *tasks, const struct cgroup_mount *mount, int cpu,
		     struct error *err);

/*
 * The same for two tasks that spin at once, each on its own CPU. The second sleeps about half of
 * the time while *naps is set, which must be in shared memory.
 */
int test_tasks_start_spinning(struct test_tasks *tasks, const struct cgroup_mount *mount,
			      const int cpus[TEST_TASKS], const volatile bool *naps,
			      struct error *err);

/* Has them work for about half a second of CPU time, and waits until they sleep again. */
int test_tasks_run(const struct test_tasks *tasks, bool with_faults, struct error *err);

/* Also removes the cgroups. */
void test_tasks_stop(struct test_tasks *tasks);
