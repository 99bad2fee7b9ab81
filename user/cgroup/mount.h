/* The cgroup hierarchy that is counted: v2 where it is mounted, or else v1's perf_event. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "host/paths.h"

enum cgroup_mode { CGROUP_V2, CGROUP_HYBRID, CGROUP_V1 };

enum cgroup_controller {
	CONTROLLER_CPU,
	CONTROLLER_MEMORY,
	CONTROLLER_IO,
	CONTROLLER_CPUSET,
	CONTROLLER_FREEZER,
	CONTROLLER_PERF_EVENT,
	CONTROLLER_COUNT
};

struct cgroup_mount {
	char *path;			  /* with no trailing slash */
	char *v1_paths[CONTROLLER_COUNT]; /* where each is mounted under cgroup v1, or NULL */
	enum cgroup_mode mode;		  /* CGROUP_HYBRID counts by v2 too */
	int hierarchy;			  /* the kernel's number for it; 0 is v2 */
	uint64_t root_id;		  /* the cgroup at path; 1 unless we see only a subtree */
};

int cgroup_mount_find(struct cgroup_mount *mount, const struct host_paths *paths,
		      struct error *err);
void cgroup_mount_free(struct cgroup_mount *mount);
