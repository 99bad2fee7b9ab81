/*
 * Visits the tasks that are waiting for this CPU. A cgroup that is starved or throttled does not
 * run, and is the one that users are looking for.
 *
 * The run queue is not locked, so another CPU can take a task away and run it at any moment.
 */
#pragma once

#include "waits.bpf.h"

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
	/* A throttling may have begun unseen, and end before this wait is long enough to charge. */
	if (has_limits() && BPF_CORE_READ((struct task_struct *)address, se.cfs_rq, throttle_count))
		note_throttled(cpu, address);
	line->wait.task = address;
	line->wait.now = state->last_ns + line->offset;
	line->wait.may_be_throttled = true;
	charge_long_wait(cpu, line, rq);
	return VISIT_WAITING;
}
