/* Finds a cgroup's I/O limits, which it has for each device. */
#pragma once

#include "block.h"

enum { IO_READ, IO_WRITE, MAX_BLOCK_POLICIES = 6, MAX_DEVICES_OF_CGROUP = 32 };

static __always_inline struct blkcg_gq *device_at(struct hlist_node *node)
{
	__u64 offset = bpf_core_field_offset(((struct blkcg_gq *)0)->blkcg_node);

	return node ? (struct blkcg_gq *)((__u64)node - offset) : 0;
}

static __always_inline struct blkcg_gq *first_device(struct blkcg *controller)
{
	return device_at(BPF_CORE_READ(controller, blkg_list.first));
}

static __always_inline struct blkcg_gq *next_device(struct blkcg_gq *device)
{
	return device_at(BPF_CORE_READ(device, blkcg_node.next));
}

static __always_inline bool has_io_limits(void)
{
	return bpf_core_field_exists(((struct request_queue *)0)->td);
}

/* Returns a struct throtl_grp, or 0. Policies are numbered as they register, so each is tried. */
__noinline __u64 limits_on_device(__u64 address)
{
	struct blkcg_gq *device = (struct blkcg_gq *)address;
	struct throtl_data *throttler;

	if (!has_io_limits() || !(throttler = BPF_CORE_READ(device, q, td)))
		return 0;
#pragma nounroll
	for (int policy = 0; policy < MAX_BLOCK_POLICIES; policy++) {
		struct throtl_grp *limits = (void *)probe_word(device->pd + policy);

		if (limits && BPF_CORE_READ(limits, td) == throttler)
			return (__u64)limits;
	}
	return 0;
}
