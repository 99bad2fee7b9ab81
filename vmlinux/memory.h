/* The memory controller's fields. Include it after vmlinux.h or controllers.h, whose rules apply.
 */
#pragma once

#ifdef __bpf__
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
#endif

typedef struct {
	long counter;
} atomic_long_t;

/* In pages. */
struct page_counter {
	atomic_long_t usage;
	unsigned long high, max, watermark;
};

struct memcg_vmstats {
	long state[1];
};

/* It begins with its cgroup_subsys_state. */
struct mem_cgroup {
	struct page_counter memory;
	struct memcg_vmstats *vmstats;
};

struct mem_cgroup___before_6_1 {
	struct memcg_vmstats vmstats;
};

struct mem_cgroup___before_5_13 {
	atomic_long_t vmstats[1];
};

struct reclaim_state {
	char opaque;
};

struct scan_control {
	struct mem_cgroup *target_mem_cgroup;
	unsigned int proactive : 1;
	struct reclaim_state reclaim_state;
};

#ifdef __bpf__
#pragma clang attribute pop
#endif
