/* What bpf/cgroup_watch.bpf.c tells user space. */
#pragma once

#include <linux/types.h>

enum { CGROUP_RING_BYTES = 1 << 20, CGROUP_NAME_BYTES = 1024 };

/*
 * Sent up to the NUL of name. A parent of 0 means that the cgroup was removed. The name is empty if
 * it is too long or the ring is nearly full: the parent alone lets counts reach every ancestor.
 */
struct cgroup_notice {
	__u64 id, parent, time_ns;
	char name[CGROUP_NAME_BYTES];
};
