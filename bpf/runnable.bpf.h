/*
 * Visits the tasks that are waiting for this CPU. A cgroup that is starved or throttled does not
 * run, and is the one that users are looking for.
 *
 * The run queue is not locked, so another CPU can take a task away and run it at any moment.
 */
#pragma once

#include "waits.bpf.h"

/* Of one list. A walk runs with interrupts off, and takes about 0.1 us a task. */
enum { MAX_LISTED_TASKS = 1024 };

static __always_inline bool has_ended(const struct waiter *waiter, __u64 turn)
{
	return waiter->turn > turn || (waiter->turn == turn && waiter->has_ended);
}

/* Takes the wait so far out of what its end will charge. Returns false if the end came first. */
static __always_inline bool claim(struct waiter *waiter, __u64 turn, __u64 length)
{
	waiter->charged = length;
	in_order();
	waiter->charged_turn = turn;
	fence(&waiter->charged_turn);
	return !has_ended(waiter, turn) || !waiter->charged;
}

/*
 * A starved task's wait may never end, so once it is in the last class of lengths, and can move to
 * no other, it is charged as far as it has got.
 */
static __always_inline void charge_long_wait(__u32 cpu, struct timeline *line, __u64 rq)
{
	struct wait *wait = &line->wait;
	struct task_struct *task = (struct task_struct *)wait->task;
	struct waiter *waiter = need_waiter(wait->task);
	struct sighting seen;

	if (!waiter) {
		note_missed_waits(cpu);
		return;
	}
	seen = sight(task, BPF_CORE_READ);
	recall_wait(wait, waiter, &seen);
	if (waiter->turn != seen.turn)
		doubt_unseen_wait(wait, line);
	if (!wait->queued || wait->queued > wait->now || length_of(wait) < WAIT_CLASS_3_NS ||
	    length_of(wait) <= wait->charged)
		return;
	if (BPF_CORE_READ_BITFIELD_PROBED(task, dl.dl_throttled) && BPF_CORE_READ(task, prio) < 0)
		wait->held_until = wait->now;
	note_groups(wait);
	/* If it began to migrate meanwhile, the figures above do not belong together. */
	if (BPF_CORE_READ(task, sched_info.last_queued) != seen.stamp ||
	    (__u64)probe_run_queue(task) != rq || !claim(waiter, seen.turn, length_of(wait)))
		return;
	wait->victim = probe_victim(cpu, task);
	charge(cpu, line, wait);
	add_length(cpu, wait->victim, length_of(wait), 0);
}

enum visit { VISIT_ELSEWHERE, VISIT_NOT_WAITING, VISIT_WAITING };

/* Since Linux 6.12 a task that has gone to sleep can stay on the queue for a while. */
__noinline int look_at_task(__u64 rq, __u64 address)
{
	struct task_struct *task = (struct task_struct *)address;
	struct waiter *waiter;

	if (!has_run_queue(task) || (__u64)probe_run_queue(task) != rq)
		return VISIT_ELSEWHERE;
	if (address == bpf_get_current_task())
		return VISIT_NOT_WAITING;
	if (is_runnable(task, BPF_CORE_READ))
		return VISIT_WAITING;
	waiter = measures_waits() ? find_waiter(address) : 0;
	return waiter && waiter->turn == turn_of(task, BPF_CORE_READ) && !waiter->has_ended
		       ? VISIT_WAITING
		       : VISIT_NOT_WAITING;
}

/* Gives the cgroup of a waiting task a row, and charges its wait. Returns an enum visit. */
__noinline int visit_task(__u32 cpu, __u64 rq, __u64 address)
{
	struct cpu_state *state = active_state(cpu);
	int visit = look_at_task(rq, address);
	struct timeline *line;

	if (!state || visit != VISIT_WAITING)
		return visit;
	find_row(state, cpu, probe_owner_of((struct task_struct *)address));
	line = timeline_of(cpu);
	if (!line)
		return VISIT_WAITING;
	line->wait.task = address;
	line->wait.now = state->last_ns + line->offset;
	line->wait.may_be_throttled = true;
	charge_long_wait(cpu, line, rq);
	return VISIT_WAITING;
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
	for (int i = 0; i < BATCH; i++) {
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

/* From the tail, where the fair tasks are that have not run for longest. */
__noinline int visit_list(__u32 cpu, __u64 rq, __u64 head, __u64 link)
{
	__u64 node = head;

#pragma nounroll
	for (int i = 0; i < MAX_LISTED_TASKS / BATCH && node; i++)
		node = visit_batch_of_list(cpu, rq, head, link, node);
	if (node)
		note_missed_waits(cpu);
	return 0;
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
	for (int i = 0; set && i < BATCH; i++) {
		__u64 index = first + i;

		opaque(index);
		if (set->tasks[index % UNLISTED_SLOTS])
			visit_unlisted_task(cpu, rq, index);
	}
	return 0;
}

static __always_inline void visit_unlisted(__u32 cpu, __u64 rq)
{
	struct unlisted *set = unlisted_of(cpu);

	if (!set || !set->used)
		return;
	set->used = set->found = 0;
	fence(&set->used);
#pragma nounroll
	for (int first = 0; first < UNLISTED_SLOTS; first += BATCH)
		visit_batch_of_unlisted(cpu, rq, first);
	if (set->overflowed)
		note_missed_waits(cpu);
	if (set->found < UNLISTED_SLOTS / 4)
		set->overflowed = 0;
}

static __always_inline void note_runnable_cgroups(__u32 cpu, struct task_struct *running)
{
	struct list_head *lists;
	struct rq *rq;

	if (!has_run_queue(running))
		return;
	rq = probe_run_queue(running);
	if (bpf_core_field_exists(rq->cfs_tasks))
		visit_list(cpu, (__u64)rq, (__u64)&rq->cfs_tasks, offset_in_task(se.group_node));
	if (has_sched_ext())
		visit_list(cpu, (__u64)rq, (__u64)&rq->scx.runnable_list,
			   offset_in_task(scx.runnable_node));
	visit_unlisted(cpu, (__u64)rq);
	if (!BPF_CORE_READ(rq, rt.rt_nr_running))
		return;
	lists = rq->rt.active.queue;
#pragma nounroll
	for (int priority = 0; priority < RT_PRIORITIES; priority++)
		visit_list(cpu, (__u64)rq, (__u64)(lists + priority), offset_in_task(rt.run_list));
}
