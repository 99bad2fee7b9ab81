/*
 * Visits the tasks that are waiting for this CPU. A cgroup that is starved or throttled does not
 * run, and is the one that users are looking for.
 */
#pragma once

#include "waits.bpf.h"

/* A walk runs with interrupts off, and takes about 0.1 us a task. */
enum { MAX_FAIR_TASKS = 1024, MAX_REAL_TIME_TASKS = 128 };

/* Gives the task's cgroup a row. Returns false if another CPU has taken the task meanwhile. */
__noinline int note_runnable_task(__u32 cpu, __u64 rq, __u64 address)
{
	struct task_struct *task = (struct task_struct *)address;
	struct cpu_state *state = active_state(cpu);

	if (!state || !has_run_queue(task) || (__u64)probe_run_queue(task) != rq)
		return false;
	/* Since Linux 6.12 a task that has gone to sleep can stay on the queue for a while. */
	if (has_stamps(task) && !BPF_CORE_READ(task, sched_info.last_queued))
		return true;
	find_row(state, cpu, probe_owner_of(task));
	charge_long_wait(cpu, address);
	return true;
}

/* The unit tests, which compile this for the host, have their own. */
#ifndef offset_in_task
#define offset_in_task(member) \
	__builtin_preserve_field_info(((struct task_struct *)0)->member, BPF_FIELD_BYTE_OFFSET)
#endif
#define task_of(node, member) ((struct task_struct *)((char *)(node)-offset_in_task(member)))

/* Goes back from a node of the run queue's list. Returns the last that it visited, or 0 at the end.
 */
__noinline __u64 note_batch_of_fair_tasks(__u32 cpu, __u64 rq, __u64 head, __u64 from)
{
	struct list_head *node = (struct list_head *)from;

	if (!bpf_core_field_exists(((struct rq *)0)->cfs_tasks))
		return 0;
#pragma nounroll
	for (int i = 0; i < BATCH; i++) {
		node = BPF_CORE_READ(node, prev);
		if ((__u64)node == head ||
		    !note_runnable_task(cpu, rq, (__u64)task_of(node, se.group_node)))
			return 0;
	}
	return (__u64)node;
}

/* From the tail, where those are that have not run for longest. */
static __always_inline void note_fair_tasks(__u32 cpu, struct rq *rq)
{
	__u64 head = (__u64)&rq->cfs_tasks, node = head;

#pragma nounroll
	for (int i = 0; i < MAX_FAIR_TASKS / BATCH && node; i++)
		node = note_batch_of_fair_tasks(cpu, (__u64)rq, head, node);
}

/* Those of one priority. A group of real-time tasks is passed over. */
__noinline int note_real_time_tasks(__u32 cpu, __u64 rq, __u64 list)
{
	struct list_head *head = (struct list_head *)list, *node = head;

#pragma nounroll
	for (int i = 0; i < MAX_REAL_TIME_TASKS; i++) {
		struct task_struct *task;

		node = BPF_CORE_READ(node, next);
		task = task_of(node, rt.run_list);
		if (node == head)
			break;
		if (bpf_core_field_exists(task->rt.my_q) && BPF_CORE_READ(task, rt.my_q))
			continue;
		if (!note_runnable_task(cpu, rq, (__u64)task))
			break;
	}
	return 0;
}

/* From Linux 6.18 these are on no list of the run queue, but each ran just before it left. */
__noinline int note_batch_of_throttled_tasks(__u32 cpu, __u64 rq, __u64 first)
{
#pragma nounroll
	for (int i = 0; i < BATCH; i++) {
		__u64 task = still_throttled(cpu, first + i);

		if (task)
			note_runnable_task(cpu, rq, task);
	}
	return 0;
}

static __always_inline void note_throttled_tasks(__u32 cpu, __u64 rq)
{
	if (!throttling_of(cpu) || !throttles_each_task())
		return;
#pragma nounroll
	for (int first = 0; first < 1 << THROTTLING_BITS; first += BATCH)
		note_batch_of_throttled_tasks(cpu, rq, first);
}

static __always_inline void note_runnable_cgroups(__u32 cpu, struct task_struct *running)
{
	struct list_head *lists;
	struct rq *rq;

	if (!has_run_queue(running))
		return;
	rq = probe_run_queue(running);
	if (bpf_core_field_exists(rq->cfs_tasks))
		note_fair_tasks(cpu, rq);
	note_throttled_tasks(cpu, (__u64)rq);
	if (!BPF_CORE_READ(rq, rt.rt_nr_running))
		return;
	lists = rq->rt.active.queue;
#pragma nounroll
	for (int priority = 0; priority < RT_PRIORITIES; priority++)
		note_real_time_tasks(cpu, (__u64)rq, (__u64)(lists + priority));
}
