/* Reads the settings of a cgroup's io, cpuset and freezer controllers. */
#pragma once

#include "controllers.h"

#include "kernel_memory.bpf.h"

#include "controller_reading.h"
#include "io_limits.bpf.h"

const volatile __u32 cpu_limit;

static __always_inline bool is_on_v1(struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, root, hierarchy_id);
}

/* One of IO_LIMITS, or all ones for none. */
static __always_inline __u64 io_limit(__u64 address, __u64 which)
{
	struct throtl_grp *limits = (void *)address;
	__u64 index = which % 2;
	__u32 limit;

	if (!address || !has_io_limits())
		return READING_UNKNOWN;
	/* Before Linux 6.10 each direction has a low limit, and then the real one. */
	if (bpf_core_field_size(limits->bps) > 2 * sizeof(__u64))
		index = 2 * index + 1;
	if (which < 2)
		return probe_word((void *)&limits->bps + index * sizeof(__u64));
	limit = probe_word((void *)&limits->iops + index * sizeof(__u32));
	return limit == ~0U ? READING_UNKNOWN : limit;
}

__noinline __u64 lower_limit(__u64 lowest, __u64 limits, __u64 which)
{
	__u64 limit = io_limit(limits, which);

	return limit < (lowest ?: READING_UNKNOWN) ? limit : lowest;
}

static __always_inline void read_io_limits(__u64 lowest[IO_LIMITS], struct blkcg *controller)
{
	struct blkcg_gq *device = has_io_limits() ? first_device(controller) : 0;

#pragma nounroll
	for (int i = 0; device && i < MAX_DEVICES_OF_CGROUP; i++) {
		__u64 limits = limits_on_device((__u64)device);

#pragma unroll
		for (int which = 0; which < IO_LIMITS; which++)
			lowest[which] = lower_limit(lowest[which], limits, which);
		device = next_device(device);
	}
}

__noinline __u64 cpus_of_cpuset(__u64 address)
{
	struct cpuset___off_stack *off_stack = (void *)address;
	struct cpuset *set = (void *)address;
	__u64 mask, count = 0;

	if (bpf_core_field_exists(off_stack->effective_cpus))
		mask = (__u64)BPF_CORE_READ(off_stack, effective_cpus);
	else if (bpf_core_field_exists(set->effective_cpus))
		mask = (__u64)&set->effective_cpus;
	else
		return 0;
#pragma nounroll
	for (__u32 cpu = 0; cpu < READING_MAX_CPUS && cpu < cpu_limit; cpu += 64)
		count += __builtin_popcountll(probe_word((void *)mask + cpu / 8));
	return count;
}

/* It counts as frozen from the moment that this was asked for. */
static __always_inline bool is_frozen(struct cgroup *cgroup, struct freezer *freezer)
{
	if (!is_on_v1(cgroup))
		return BPF_CORE_READ(cgroup, freezer.freeze);
	return bpf_core_field_exists(freezer->state) && BPF_CORE_READ(freezer, state) & V1_FREEZING;
}
