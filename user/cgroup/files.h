/* The figures in a cgroup's own files: limits, throttling, pressure, memory and I/O. */
#pragma once

#include "cgroup/mount.h"

/* The first five are numbered so in version 1 of the query protocol. */
enum cgroup_stat {
	CGROUP_THROTTLED_TIME,
	CGROUP_THROTTLED_PERIODS,
	CGROUP_CPU_PRESSURE,
	CGROUP_MEMORY_PRESSURE,
	CGROUP_IO_PRESSURE,
	CGROUP_CPU_LIMIT,
	CGROUP_MEMORY_USAGE,
	CGROUP_MEMORY_LIMIT,
	CGROUP_IO_READ_BYTES,
	CGROUP_IO_WRITE_BYTES,
	CGROUP_USER_TIME,
	CGROUP_SYSTEM_TIME,
	CGROUP_STAT_COUNT, /* those above are offered as events */

	/* Time throttled by any limit, an ancestor's too. Linux 6.6 and later have it. */
	CGROUP_THROTTLED_LOCAL = CGROUP_STAT_COUNT,
	CGROUP_FIELD_COUNT
};

#define STAT_BIT(stat) (1U << (stat))
#define stat_each(stat, bits)                                                                  \
	for (unsigned int left_ = (bits), (stat); left_ && ((stat) = __builtin_ctz(left_), 1); \
	     left_ &= left_ - 1)
#define CGROUP_NO_LIMIT UINT64_MAX

struct cgroup_stat_info {
	const char *name; /* as an event */
	const char *unit;
	double scale;
	enum { STAT_TOTAL, STAT_LEVEL, STAT_LIMIT } kind;
	bool overlaps; /* the figures of two subtrees cannot be added */
	const char *description;
};

const struct cgroup_stat_info *cgroup_stat_info(enum cgroup_stat stat);

/* Each open file takes about 5 KiB of the kernel's memory. */
enum { MAX_KEPT_FILES = 6000 };

/* How many files may stay open, over all cgroups. */
struct file_allowance {
	unsigned int left;
	int below_fd; /* higher descriptors are left to counters and clients */
};

/*
 * The files of one cgroup that stay open between readings, since opening one takes three times as
 * long as reading it. Start with only the allowance, which is borrowed.
 */
struct kept_files {
	struct file_allowance *allowance;
	int fd[CGROUP_FIELD_COUNT]; /* 0 for none */
};

/* As much as the limit on descriptors leaves room for. */
struct file_allowance file_allowance_of_process(void);
void kept_files_close(struct kept_files *kept);

/*
 * Reads the stats whose bits are in `wanted` for the cgroup at path, each file once. Returns the
 * bits of those that it has, and leaves the other values alone. A total counts from the cgroup's
 * creation; a limit and CGROUP_THROTTLED_TIME are the cgroup's own, whatever its ancestors have.
 * With `kept`, the files of totals and levels stay open.
 */
unsigned int cgroup_stats_read(const struct cgroup_mount *mount, const char *path,
			       unsigned int wanted, uint64_t values[CGROUP_FIELD_COUNT],
			       struct kept_files *kept);

/* The bits of the stats that no cgroup of this host has, so that none need be tried. */
unsigned int cgroup_stats_absent(const struct cgroup_mount *mount);

/* The bits of the stats that a cgroup has only if its parent has them too, or is the root. */
unsigned int cgroup_stats_of_controllers(void);
