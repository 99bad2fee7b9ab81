/* What a cgroup's own files say about being held back. These are offered as events. */
#pragma once

#include "cgroup/mount.h"

enum cgroup_stat {
	CGROUP_THROTTLED_TIME,
	CGROUP_THROTTLED_PERIODS,
	CGROUP_CPU_PRESSURE,
	CGROUP_MEMORY_PRESSURE,
	CGROUP_IO_PRESSURE,
	CGROUP_STAT_COUNT
};

struct cgroup_stat_info {
	const char *name; /* as an event */
	const char *unit; /* "ns" or "" */
	const char *description;
};

const struct cgroup_stat_info *cgroup_stat_info(enum cgroup_stat stat);

/*
 * The total since the cgroup at path was made. Returns 0 or a negative errno: -ENOENT without the
 * file, and -ENODATA if the file lacks the figure, as it does where the cpu controller is off.
 */
int cgroup_stat_read(const struct cgroup_mount *mount, const char *path, enum cgroup_stat stat,
		     uint64_t *value);
