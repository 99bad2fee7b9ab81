/*
 * The waiting tasks that are on none of a run queue's lists, where a reading would not find them:
 * deadline tasks, real-time tasks in groups, and from Linux 6.18 the tasks of a throttled group.
 */
#pragma once

#include "wait_rows.bpf.h"

enum { UNLISTED_BITS = 10, UNLISTED_SLOTS = 1 << UNLISTED_BITS };

/* A set of addresses. It may have tasks that no longer wait here, which a reading removes. */
struct unlisted {
	__u64 used;	  /* not 0 if a task was added since a reading found none */
	__u64 found;	  /* how many the last reading found waiting */
	__u64 overflowed; /* a task found no room, and may still be waiting */
	__u64 tasks[UNLISTED_SLOTS];
};

/* One for each CPU. User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct unlisted));
} unlisted SEC(".maps");

static __always_inline struct unlisted *unlisted_of(__u32 cpu)
{
	return measures_waits() ? bpf_map_lookup_elem(&unlisted, &cpu) : 0;
}

static __always_inline bool is_unlisted(struct task_struct *task)
{
	if (task->prio < RT_PRIORITIES)
		return task->prio < 0 ||
		       (bpf_core_field_exists(task->rt.parent) && task->rt.parent);
	return throttles_each_task() && task->se.cfs_rq->throttle_count;
}

/* Tasks lie at even distances, and for some distances one multiplication bunches them up. */
static __always_inline __u64 scatter(__u64 address)
{
	address *= 0x9e3779b97f4a7c15ULL;
	return address ^ address >> 29;
}

/* Puts `to` in the first of the task's slots that has `from`. Returns whether there was one. */
__noinline int replace_unlisted(__u32 cpu, __u64 task, __u64 from, __u64 to)
{
	struct unlisted *set = unlisted_of(cpu);

	if (!set)
		return false;
#pragma nounroll
	for (int probe = 0; probe < SLOT_PROBES; probe++) {
		__u64 *slot = &set->tasks[slot_of(scatter(task), probe, UNLISTED_BITS)];

		if (*slot == from) {
			*slot = to;
			return true;
		}
	}
	return false;
}

static __always_inline void add_unlisted(__u32 cpu, __u64 task)
{
	struct unlisted *set = unlisted_of(cpu);

	if (!set)
		return;
	if (!replace_unlisted(cpu, task, 0, task))
		set->overflowed = 1;
	set->used = 1;
}

static __always_inline void remove_unlisted(__u32 cpu, __u64 task)
{
	replace_unlisted(cpu, task, task, 0);
}
