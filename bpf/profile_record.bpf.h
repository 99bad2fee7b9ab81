/* Filling in a record, and counting or sending it. */
#pragma once

#include "hierarchy.bpf.h"
#include "process.h"
#include "profile_abi.h"

#define HASHED_FROM __builtin_offsetof(struct profile_record, cgroup_id)
#define FRAMES_FROM __builtin_offsetof(struct profile_record, frames)

/* Raised by user space when an address changes its meaning, so that every stack is sent anew. */
__u64 salt;

/* Cgroups that user space has no use for. Any other is sampled, so no newcomer is missed. */
__u64 ignored[PROFILE_IGNORED];

/* -p and -t. */
const volatile bool only_listed;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u32);
} listed SEC(".maps");

/* The state of a walk by rules. The frame pointer is read from fp_at only when a rule needs it. */
struct walk {
	__u64 process_key;
	__u64 pc, sp, fp, fp_at, link;
};

struct scratch {
	struct walk walk;
	struct profile_sleeper sleeper; /* written in one piece with the record */
	struct profile_record record;
};

/* An iterator can be preempted, and so has a scratch area of its own. */
enum { SCRATCH_HOOK, SCRATCH_ITERATOR };

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct profile_cpu);
} cpus SEC(".maps");

/* The kernel attaches registers and stack to each record in the second. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} rings SEC(".maps"), stack_rings SEC(".maps");

static __always_inline struct scratch *scratch_of(__u32 user)
{
	return bpf_map_lookup_elem(&scratches, &user);
}

static __always_inline struct profile_cpu *enabled_cpu(void)
{
	__u32 number = bpf_get_smp_processor_id();
	struct profile_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);

	return cpu && cpu->enabled ? cpu : 0;
}

static __always_inline __u64 unless_ignored(__u64 cgroup_id)
{
	return ignored[cgroup_id % PROFILE_IGNORED] == cgroup_id ? 0 : cgroup_id;
}

static __always_inline bool is_wanted_task(__u32 pid, __u32 tid)
{
	tid |= PROFILE_LISTED_THREAD;
	return !only_listed || bpf_map_lookup_elem(&listed, &pid) ||
	       bpf_map_lookup_elem(&listed, &tid);
}

static __always_inline void start_record(struct profile_record *record, enum profile_kind kind,
					 __u64 cgroup_id)
{
	__builtin_memset(record, 0, FRAMES_FROM);
	record->kind = kind;
	record->cgroup_id = cgroup_id;
}

/* From the result of bpf_get_stack() or its like. */
static __always_inline __u64 depth_of(long bytes, __u64 room)
{
	__u64 depth = (__u64)bytes / sizeof(__u64);

	return depth > room ? 0 : depth;
}

static __always_inline __u64 size_of(const struct profile_record *record)
{
	__u64 size =
		FRAMES_FROM + ((__u64)record->kernel_depth + record->user_depth) * sizeof(__u64);

	return size > sizeof(*record) ? sizeof(*record) : size;
}

/* Not inlined, so that the verifier follows the loop once. */
__noinline __u64 hash_record(__u64 size)
{
	struct scratch *scratch = scratch_of(SCRATCH_HOOK);
	__u64 hash = salt;

	if (!scratch)
		return 0;
	for (__u64 at = HASHED_FROM; at < sizeof(struct profile_record) && at < size; at += 8)
		hash = profile_mix(hash, ((__u64 *)&scratch->record)[at / 8]);
	return hash;
}

static __always_inline bool send(void *ctx, void *ring, struct profile_record *record)
{
	return !bpf_perf_event_output(ctx, ring, BPF_F_CURRENT_CPU, record, size_of(record));
}

/* A record with a copy of the stack is like no other, so it takes no slot. */
static __always_inline bool send_with_copy(void *ctx, struct profile_record *record)
{
	return send(ctx, &stack_rings, record);
}

static __always_inline void count_or_send(void *ctx, struct profile_cpu *cpu,
					  struct profile_record *record)
{
	__u64 hash = hash_record(size_of(record));
	struct profile_slot *slot = &cpu->slots[hash % PROFILE_SLOTS];

	if (slot->hash == hash) {
		slot->samples++;
		slot->period += record->period;
		slot->cpu_wait += record->cpu_wait;
		slot->idle += record->idle;
		return;
	}
	record->evicted = *slot;
	record->slot = hash % PROFILE_SLOTS;
	if (send(ctx, &rings, record))
		*slot = (struct profile_slot){ .hash = hash, .reason = record->reason };
	else
		cpu->lost++;
}
