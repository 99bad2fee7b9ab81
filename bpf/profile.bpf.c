// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/* Samples the stacks of tasks, and counts repeats. profile_abi.h explains how. */
#include "hierarchy.bpf.h"
#include "process.h"
#include "profile_abi.h"

#define HASHED_FROM __builtin_offsetof(struct profile_record, cgroup_id)
#define FRAMES_FROM __builtin_offsetof(struct profile_record, frames)

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* The kernel attaches registers and stack to each record, so no two samples are alike. */
const volatile bool copies_stack;
const volatile __u64 tracepoint_period;

/* Raised by user space when an address changes its meaning, so that every stack is sent anew. */
__u64 salt;

/* Cgroups that user space has no use for. Any other is sampled, so no newcomer is missed. */
__u64 ignored[PROFILE_IGNORED];

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct profile_cpu);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct profile_record);
} scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} rings SEC(".maps");

static __always_inline struct profile_cpu *enabled_cpu(void)
{
	__u32 number = bpf_get_smp_processor_id();
	struct profile_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);

	return cpu && cpu->enabled ? cpu : 0;
}

/* The current task's cgroup, or 0 if it is idle or ignored. */
static __always_inline __u64 wanted_cgroup(void)
{
	__u64 id;

	if (!bpf_get_current_pid_tgid())
		return 0;
	id = probe_cgroup_of((void *)bpf_get_current_task());
	return ignored[id % PROFILE_IGNORED] == id ? 0 : id;
}

static __always_inline void describe_process(struct profile_record *record)
{
	struct task_struct___process *task = (void *)bpf_get_current_task();

	record->tgid = bpf_get_current_pid_tgid() >> 32;
	record->exec_id = BPF_CORE_READ(task, self_exec_id);
	record->started_ns = BPF_CORE_READ(task, group_leader, start_time);
	record->stack_start = BPF_CORE_READ(task, mm, start_stack);
	record->mount_ns = BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum);
	bpf_get_current_comm(record->comm, sizeof(record->comm));
}

static __always_inline __u64 walk(void *ctx, __u64 *frames, __u64 room, __u64 flags)
{
	__u64 depth = (__u64)bpf_get_stack(ctx, frames, room * sizeof(*frames), flags) / 8;

	return depth > room ? 0 : depth;
}

/* Not inlined, so that the verifier follows the loop once. */
__noinline __u64 hash_scratch(__u64 size)
{
	__u32 zero = 0;
	__u64 *words = bpf_map_lookup_elem(&scratch, &zero), hash = salt;

	if (!words)
		return 0;
	for (__u64 at = HASHED_FROM; at < sizeof(struct profile_record) && at < size; at += 8) {
		hash = (hash ^ words[at / 8]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	return hash;
}

static __always_inline void take_sample(void *ctx, struct profile_cpu *cpu, __u64 cgroup_id,
					__u64 period)
{
	__u32 zero = 0;
	struct profile_record *record = bpf_map_lookup_elem(&scratch, &zero);
	__u64 kernel, user = 0, size, hash;
	struct profile_slot *slot;

	if (!record)
		return;
	record->cgroup_id = cgroup_id;
	describe_process(record);
	kernel = walk(ctx, record->frames, PROFILE_KERNEL_FRAMES, 0);
	if (!copies_stack)
		user = walk(ctx, record->frames + kernel, PROFILE_USER_FRAMES, BPF_F_USER_STACK);
	record->kernel_depth = kernel;
	record->user_depth = user;
	size = FRAMES_FROM + (kernel + user) * sizeof(__u64);
	hash = hash_scratch(size);
	slot = &cpu->slots[hash % PROFILE_SLOTS];
	if (slot->hash == hash && !copies_stack) {
		slot->samples++;
		slot->period += period;
		return;
	}
	record->evicted = *slot;
	record->period = period;
	record->slot = hash % PROFILE_SLOTS;
	if (bpf_perf_event_output(ctx, &rings, BPF_F_CURRENT_CPU, record, size))
		cpu->lost++;
	else
		*slot = (struct profile_slot){ .hash = hash };
}

SEC("perf_event")
int on_overflow(struct bpf_perf_event_data *ctx)
{
	struct profile_cpu *cpu = enabled_cpu();
	__u64 cgroup_id = cpu ? wanted_cgroup() : 0;

	if (cgroup_id)
		take_sample(ctx, cpu, cgroup_id, ctx->sample_period);
	return 0;
}

/* This runs at every hit on every CPU. Returning 0 would hide the hit from all users of perf. */
SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	struct profile_cpu *cpu = enabled_cpu();
	__u64 cgroup_id = cpu ? wanted_cgroup() : 0;

	if (cgroup_id && ++cpu->hits >= tracepoint_period) {
		cpu->hits = 0;
		take_sample(ctx, cpu, cgroup_id, tracepoint_period);
	}
	return 1;
}
