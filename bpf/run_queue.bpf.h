/* The run queue of a task, on kernels that show it. */
#pragma once

#include "count_rows.bpf.h"

/*
 * Older verifiers go through every round of a loop, but through a global function only once. A long
 * loop is therefore two: one over batches, and a global function for a batch of this many rounds.
 */
enum { BATCH = 32 };

/* These need CONFIG_FAIR_GROUP_SCHED and CONFIG_SCHED_INFO. */
static __always_inline bool has_run_queue(struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq);
}

static __always_inline bool has_stamps(struct task_struct *task)
{
	return has_run_queue(task) && bpf_core_field_exists(task->sched_info.last_queued);
}

static __always_inline struct rq *probe_run_queue(struct task_struct *task)
{
	return BPF_CORE_READ(task, se.cfs_rq, rq);
}

static __always_inline __u64 probe_clock(struct task_struct *task)
{
	return BPF_CORE_READ(task, se.cfs_rq, rq, clock);
}

/* A global function takes no pointer that the verifier knows the type of. A copy has no type. */
static __always_inline __u64 as_number(const void *pointer)
{
	__u64 number = 0;

	bpf_probe_read_kernel(&number, sizeof(number), &pointer);
	return number;
}

static __always_inline __u64 smaller(__u64 a, __u64 b)
{
	return a < b ? a : b;
}
