/* What bpf/controllers.bpf.c reads from a cgroup's controllers. */
#pragma once

#include <linux/types.h>

enum {
	READING_BATCH = 32,
	READING_MAX_CPUS = 8192,
	REMOVAL_RING_BYTES = 1 << 20,
	REMOVAL_PATH_BYTES = 1024,
};

/* The first two have totals. The rest have only settings; a hybrid host has both freezers. */
enum { READ_CPU, READ_MEMORY, READ_CONTROLLERS };
enum { READ_IO = READ_CONTROLLERS, READ_CPUSET, READ_FREEZER, READ_V2_FREEZE };
enum { SETTING_CONTROLLERS = 4, IO_LIMITS = 4 };

enum reading_flags {
	READING_FOUND = 1 << 0,	    /* the cgroup exists, and has the controller */
	READING_UNSETTLED = 1 << 1, /* a throttle was just ending, so the times are not current */
	READING_HAS_LOCAL = 1 << 2, /* Linux 6.6 and later have local_ns */
	READING_IS_ROOT = 1 << 3,   /* of the kernel's hierarchy */
};

#define READING_UNKNOWN (~0ULL)

/* Times are summed over CPUs, count from the controller's creation, and include a throttle that
 * has not ended. */
struct cpu_reading {
	__u64 quota_ns, period_ns; /* the quota is READING_UNKNOWN if there is no limit */
	__u64 own_ns, periods;	   /* throttled by its own limit */
	__u64 chain_ns;		   /* the sum of own_ns over it and its ancestors */
	__u64 local_ns;		   /* it had tasks, and was throttled by any of those limits */
};

/* In bytes. */
struct memory_reading {
	__u64 usage, watermark, limit, high;
	__u64 inactive_hint; /* what memory.stat is likely to give as inactive_file */
};

/* Keep it from one reading to the next: local_ns is only summed again when chain_ns has grown. */
struct controller_reading {
	__u64 address, id; /* of the cgroup, in the controller's hierarchy; 0 until it is bound */
	__u32 controller;  /* one of READ_* */
	__u32 flags;
	__u64 css;    /* the controller's own address, at the last reading */
	__u64 serial; /* rises with each cgroup and controller that the kernel makes */
	union {
		struct cpu_reading cpu;
		struct memory_reading memory;
		__u64 settings[IO_LIMITS]; /* in the order of enum cgroup_stat; 0 for no limit */
	};
};

/* The last reading of a cgroup that is being removed. It is sent up to the NUL of path. */
struct removal_notice {
	struct controller_reading reading;
	char path[REMOVAL_PATH_BYTES]; /* from the root of its hierarchy; only for cgroup v1 */
};
