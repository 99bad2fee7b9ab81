/* The figures that the kernel keeps for a cgroup: limits, throttling, pressure, memory and I/O. */
#pragma once

#include "cgroup/mount.h"

/* Recorded history has these numbers. */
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
	CGROUP_MEMORY_WORKING_SET,
	CGROUP_MEMORY_PEAK,
	CGROUP_CPU_ALLOWANCE,
	CGROUP_MEMORY_HIGH,
	CGROUP_IO_READ_LIMIT,
	CGROUP_IO_WRITE_LIMIT,
	CGROUP_IO_READ_OPS_LIMIT,
	CGROUP_IO_WRITE_OPS_LIMIT,
	CGROUP_CPUSET_CPUS,
	CGROUP_FROZEN,
	CGROUP_STAT_COUNT
};

#define STAT_BIT(stat) (1U << (stat))
#define stat_each(stat, bits)                                                                  \
	for (unsigned int left_ = (bits), (stat); left_ && ((stat) = __builtin_ctz(left_), 1); \
	     left_ &= left_ - 1)

#define THROTTLING_STATS (STAT_BIT(CGROUP_THROTTLED_TIME) | STAT_BIT(CGROUP_THROTTLED_PERIODS))
#define QUOTA_STATS (STAT_BIT(CGROUP_CPU_LIMIT) | STAT_BIT(CGROUP_CPU_ALLOWANCE))
#define CPU_STATS (THROTTLING_STATS | QUOTA_STATS)
#define MEMORY_STATS                                                          \
	(STAT_BIT(CGROUP_MEMORY_USAGE) | STAT_BIT(CGROUP_MEMORY_LIMIT) |      \
	 STAT_BIT(CGROUP_MEMORY_WORKING_SET) | STAT_BIT(CGROUP_MEMORY_PEAK) | \
	 STAT_BIT(CGROUP_MEMORY_HIGH))
#define IO_STATS (STAT_BIT(CGROUP_IO_READ_BYTES) | STAT_BIT(CGROUP_IO_WRITE_BYTES))
#define IO_LIMIT_STATS (STAT_BIT(CGROUP_IO_WRITE_OPS_LIMIT + 1) - STAT_BIT(CGROUP_IO_READ_LIMIT))
#define SETTING_STATS (IO_LIMIT_STATS | STAT_BIT(CGROUP_CPUSET_CPUS) | STAT_BIT(CGROUP_FROZEN))
#define CONTROLLER_STATS (CPU_STATS | MEMORY_STATS | IO_STATS | SETTING_STATS)
#define PRESSURE_STATS                                                      \
	(STAT_BIT(CGROUP_CPU_PRESSURE) | STAT_BIT(CGROUP_MEMORY_PRESSURE) | \
	 STAT_BIT(CGROUP_IO_PRESSURE))

struct cgroup_stat_info {
	const char *name; /* as an event */
	const char *unit;
	double scale;
	enum { STAT_TOTAL, STAT_LEVEL, STAT_PEAK } kind;
	bool overlaps; /* the figures of two subtrees cannot be added */
	const char *description;
};

const struct cgroup_stat_info *cgroup_stat_info(enum cgroup_stat stat);

/* The stat with this name, in either case, or -1. */
int cgroup_stat_find(const char *name);

/* Why no cgroup of this host can have the figure, with the cure; or NULL. */
const char *cgroup_stat_unsupported(const struct cgroup_mount *mount, enum cgroup_stat stat);

/* The files that are read. BPF gives the other figures. */
enum cgroup_file {
	FILE_CPU_PRESSURE,
	FILE_MEMORY_PRESSURE,
	FILE_IO_PRESSURE,
	FILE_CPU_STAT,
	FILE_MEMORY_USAGE,
	FILE_MEMORY_STAT,
	FILE_IO_STAT,
	FILE_OWN_IO_STAT, /* without descendants; only v1 has it */
	CGROUP_FILES
};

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
	int fd[CGROUP_FILES]; /* 0 for none */
	uint64_t io_inode;    /* of FILE_IO_STAT, which is made anew when its totals begin again */
};

/* As much as the limit on descriptors leaves room for. */
struct file_allowance file_allowance_of_process(void);
void kept_files_close(struct kept_files *kept);

/* The text of a file of the cgroup at path, which the caller frees; or NULL. kept may be NULL. */
char *cgroup_file_read(const struct cgroup_mount *mount, const char *path, enum cgroup_file file,
		       struct kept_files *kept);

/*
 * Reads the number in a file that a stat is made from, and returns whether there is one. That is a
 * total since the cgroup's creation; for the working set it is the inactive page cache.
 */
bool cgroup_stat_read(const struct cgroup_mount *mount, const char *path, enum cgroup_stat stat,
		      uint64_t *value, struct kept_files *kept);
