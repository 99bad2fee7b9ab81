/* The run queue of a task, on kernels that show it. */
#pragma once

#include "basics.bpf.h"
#include "count_rows.bpf.h"

/* Keeps the compiler from moving loads and stores across it. */
#define in_order() __asm__ volatile("" : : : "memory")

/* Makes earlier stores visible before later loads. Linux 5.10 has only one atomic instruction. */
static __always_inline void fence(__u64 *word)
{
	__u64 zero = 0;

	opaque(zero);
	__sync_fetch_and_add(word, zero);
}

/* These need CONFIG_FAIR_GROUP_SCHED and CONFIG_SCHED_INFO. */
static __always_inline bool has_run_queue(struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq);
}

static __always_inline bool has_stamps(struct task_struct *task)
{
	return has_run_queue(task) && bpf_core_field_exists(task->sched_info.last_queued);
}

/* From Linux 6.18 a task stays in a throttled group until it returns to user mode. */
static __always_inline bool throttles_each_task(void)
{
	return bpf_core_field_exists(((struct task_struct *)0)->throttled);
}

/* From Linux 6.12 a task that has gone to sleep can stay queued, and be stamped as if it waited. */
static __always_inline bool may_stamp_sleepers(void)
{
	return bpf_core_field_exists(((struct sched_entity *)0)->sched_delayed);
}

static __always_inline bool has_sched_ext(void)
{
	return bpf_core_field_exists(((struct task_struct *)0)->scx.runnable_node);
}

/* Under PREEMPT_RT a spin lock is a mutex, and leaves interrupts on. */
static __always_inline bool locks_disable_interrupts(void)
{
	return bpf_core_field_exists(((struct spinlock *)0)->rlock);
}

/* False for a task that was preempted on its way to sleep, although that one waits too. */
#define is_runnable(task, read) \
	(bpf_core_field_exists((task)->__state) ? !read(task, __state) : !read(task, state))

/* Whether the CPU may stay idle while the task waits, as core scheduling and sched_ext allow. */
#define passes_over(task, rq, read)                                               \
	((bpf_core_field_exists((rq)->core_enabled) && read(rq, core_enabled)) || \
	 (has_sched_ext() && read(task, scx.flags) & SCX_TASK_QUEUED))

static __always_inline struct rq *probe_run_queue(struct task_struct *task)
{
	return BPF_CORE_READ(task, se.cfs_rq, rq);
}

static __always_inline __u64 probe_clock(struct task_struct *task)
{
	return BPF_CORE_READ(task, se.cfs_rq, rq, clock);
}

static __always_inline bool may_be_passed_over(__u64 address)
{
	struct task_struct *task = (struct task_struct *)address;

	return passes_over(task, probe_run_queue(task), BPF_CORE_READ);
}

/* In the small tables of a CPU, a key may be in any of so many slots. A slot says whose it is. */
enum { SLOT_PROBES = 16 };

static __always_inline __u64 slot_of(__u64 key, int probe, int bits)
{
	__u64 hash = key * 0x9e3779b97f4a7c15ULL;
	__u64 slot = (hash >> (64 - bits)) + probe * (hash >> 32 | 1);

	opaque(slot);
	return slot % (1 << bits);
}
