/*
 * Finds the tasks that wait for this CPU, at a reading. That runs with interrupts off, and a task
 * that has waited long takes microseconds, so the walk pauses and user space runs it again.
 */
#pragma once

#include "runnable.bpf.h"

enum { MAX_LISTED_TASKS = 1024, MAX_RESTARTS = 8 }; /* of one list */

/* A step ends with the first batch of tasks that takes it past this time. */
enum { STEP_NS = 40000, STEP_BATCH = 8 };

enum { LIST_FAIR, LIST_SCHED_EXT, LIST_UNLISTED, LIST_REAL_TIME };

static __always_inline bool out_of_time(const struct cpu_state *state)
{
	return bpf_ktime_get_ns() - state->walk.step_ns > STEP_NS;
}

static __always_inline void next_list(struct queue_walk *walk)
{
	walk->list++;
	walk->node = walk->visited = walk->restarts = 0;
}

/* The unit tests, which compile this for the host, have their own. */
#ifndef offset_in_task
#define offset_in_task(member) \
	__builtin_preserve_field_info(((struct task_struct *)0)->member, BPF_FIELD_BYTE_OFFSET)
#endif

static __always_inline bool is_real_time_group(__u64 link, struct task_struct *task)
{
	return link == offset_in_task(rt.run_list) && bpf_core_field_exists(task->rt.my_q) &&
	       BPF_CORE_READ(task, rt.my_q);
}

/*
 * Goes back from a node of a list whose nodes are `link` bytes into their tasks. Returns the last
 * that it visited, or 0 at the end. A task that was taken away leads nowhere, so the walk starts
 * again.
 */
__noinline __u64 visit_batch_of_list(__u32 cpu, __u64 rq, __u64 head, __u64 link, __u64 from)
{
#pragma nounroll
	for (int i = 0; i < STEP_BATCH; i++) {
		__u64 node = (__u64)BPF_CORE_READ((struct list_head *)from, prev);
		struct task_struct *task = (struct task_struct *)(node - link);

		if (node == head)
			return 0;
		if (node == from || (!is_real_time_group(link, task) &&
				     visit_task(cpu, rq, (__u64)task) == VISIT_ELSEWHERE))
			node = head;
		from = node;
	}
	return from;
}

/* A task that has run during a pause has another place in the list, and those after it have not. */
__noinline int has_kept_its_place(__u64 rq, __u64 address, __u64 turn)
{
	struct task_struct *task = (struct task_struct *)address;

	return has_run_queue(task) && (__u64)probe_run_queue(task) == rq &&
	       address != bpf_get_current_task() && turn_of(task, BPF_CORE_READ) == turn;
}

__noinline __u64 probe_turn(__u64 address)
{
	return turn_of((struct task_struct *)address, BPF_CORE_READ);
}

/* From the tail, where the fair tasks are that have not run for longest. False for a pause. */
__noinline int visit_list(__u32 cpu, __u64 rq, __u64 head, __u64 link)
{
	struct cpu_state *state = active_state(cpu);
	struct queue_walk *walk;

	if (!state)
		return true;
	walk = &state->walk;
	if (!walk->node || !has_kept_its_place(rq, walk->node - link, walk->turn)) {
		walk->node = head;
		walk->visited = ++walk->restarts > MAX_RESTARTS ? MAX_LISTED_TASKS : 0;
	}
#pragma nounroll
	for (int i = 0; i < MAX_LISTED_TASKS / STEP_BATCH && walk->visited < MAX_LISTED_TASKS;
	     i++) {
		walk->node = visit_batch_of_list(cpu, rq, head, link, walk->node);
		walk->visited += STEP_BATCH;
		if (!walk->node)
			break;
		if (walk->node != head && out_of_time(state)) {
			walk->turn = probe_turn(walk->node - link);
			return false;
		}
	}
	if (walk->node)
		note_missed_waits(cpu);
	next_list(walk);
	return true;
}

__noinline int visit_unlisted_task(__u32 cpu, __u64 rq, __u64 index)
{
	struct unlisted *set = unlisted_of(cpu);
	__u64 task, *slot;

	if (!set)
		return 0;
	opaque(index);
	slot = &set->tasks[index % UNLISTED_SLOTS];
	task = *slot;
	if (task && visit_task(cpu, rq, task) == VISIT_WAITING)
		set->used = ++set->found;
	else if (task && *slot == task)
		*slot = 0;
	return 0;
}

__noinline int visit_batch_of_unlisted(__u32 cpu, __u64 rq, __u64 first)
{
	struct unlisted *set = unlisted_of(cpu);

#pragma nounroll
	for (int i = 0; set && i < STEP_BATCH; i++) {
		__u64 index = first + i;

		opaque(index);
		if (set->tasks[index % UNLISTED_SLOTS])
			visit_unlisted_task(cpu, rq, index);
	}
	return 0;
}

/* False for a pause. */
__noinline int visit_unlisted(__u32 cpu, __u64 rq)
{
	struct cpu_state *state = active_state(cpu);
	struct unlisted *set = unlisted_of(cpu);

	if (!state)
		return true;
	if (!set || !(set->used || state->walk.visited)) {
		next_list(&state->walk);
		return true;
	}
	if (!state->walk.visited) {
		set->used = set->found = 0;
		fence(&set->used);
	}
#pragma nounroll
	for (int i = 0; i < UNLISTED_SLOTS / STEP_BATCH && state->walk.visited < UNLISTED_SLOTS;
	     i++) {
		__u64 found = set->found;

		visit_batch_of_unlisted(cpu, rq, state->walk.visited);
		state->walk.visited += STEP_BATCH;
		if (set->found != found && out_of_time(state))
			return false;
	}
	if (set->overflowed)
		note_missed_waits(cpu);
	if (set->found < UNLISTED_SLOTS / 4)
		set->overflowed = 0;
	next_list(&state->walk);
	return true;
}

static __always_inline bool visit_lists(struct queue_walk *walk, __u32 cpu, struct rq *rq)
{
	if (walk->list == LIST_FAIR && !bpf_core_field_exists(rq->cfs_tasks))
		next_list(walk);
	if (bpf_core_field_exists(rq->cfs_tasks) && walk->list == LIST_FAIR &&
	    !visit_list(cpu, (__u64)rq, (__u64)&rq->cfs_tasks, offset_in_task(se.group_node)))
		return false;
	if (walk->list == LIST_SCHED_EXT && !has_sched_ext())
		next_list(walk);
	if (has_sched_ext() && walk->list == LIST_SCHED_EXT &&
	    !visit_list(cpu, (__u64)rq, (__u64)&rq->scx.runnable_list,
			offset_in_task(scx.runnable_node)))
		return false;
	if (walk->list == LIST_UNLISTED && !visit_unlisted(cpu, (__u64)rq))
		return false;
	if (!BPF_CORE_READ(rq, rt.rt_nr_running))
		return true;
#pragma nounroll
	for (int i = 0; i < RT_PRIORITIES && walk->list < LIST_REAL_TIME + RT_PRIORITIES; i++) {
		__u64 head = (__u64)rq->rt.active.queue +
			     (walk->list - LIST_REAL_TIME) * sizeof(struct list_head);

		if (!visit_list(cpu, (__u64)rq, head, offset_in_task(rt.run_list)))
			return false;
	}
	return true;
}

/* Takes one step of the walk. Returns whether that was the last. */
static __always_inline bool note_runnable_cgroups(struct cpu_state *state, __u32 cpu,
						  struct task_struct *running)
{
	if (!has_run_queue(running))
		return true;
	state->walk.step_ns = bpf_ktime_get_ns();
	if (!visit_lists(&state->walk, cpu, probe_run_queue(running)))
		return false;
	state->walk = (struct queue_walk){ 0 };
	return true;
}
