/*
 * Between the sampling programs and user space.
 *
 * Each CPU has a direct-mapped table of the stacks that it saw last. A stack that is there only
 * raises a count. Any other takes over the slot, and is sent to user space along with the count of
 * the stack that it evicts. So the table cannot fill, and is read without a system call, during
 * which the kernel would skip sampling programs.
 */
#pragma once

#include <linux/types.h>

enum {
	PROFILE_KERNEL_FRAMES = 128,
	PROFILE_USER_FRAMES = 512,
	PROFILE_SLOTS = 1024,
	PROFILE_IGNORED = 16384,
};

struct profile_slot {
	__u64 hash;
	__u64 samples, period; /* since the sample that was sent */
};

struct profile_cpu {
	__u64 enabled; /* set by user space */
	__u64 lost;    /* samples for which the ring had no room */
	__u64 hits;    /* of a tracepoint, since its last sample */
	struct profile_slot slots[PROFILE_SLOTS];
};

/* Only the frames that are in use are sent. */
struct profile_record {
	struct profile_slot evicted;
	__u64 period;
	__u64 slot;
	/* The rest is hashed. */
	__u64 cgroup_id;
	__u64 started_ns, stack_start;
	__u32 tgid, exec_id;
	__u32 mount_ns;
	__u16 kernel_depth, user_depth;
	char comm[16];
	__u64 frames[PROFILE_KERNEL_FRAMES + PROFILE_USER_FRAMES]; /* the kernel's first */
};
