/* Blames each wait for a CPU on its causes. docs/blame.md explains the method. */
#pragma once

#include "sleeps.bpf.h"
#include "throttling.bpf.h"
#include "unlisted.bpf.h"

/* A deadline task that has spent its budget is held until its next period. */
static __always_inline __u64 end_of_deadline_hold(struct task_struct *task)
{
	if (!BPF_CORE_READ_BITFIELD_PROBED(task, dl.dl_throttled))
		return 0;
	return BPF_CORE_READ(task, dl.deadline) - BPF_CORE_READ(task, dl.dl_deadline) +
	       BPF_CORE_READ(task, dl.dl_period);
}

static __always_inline bool is_real_time_held(struct task_struct *task)
{
	struct sched_rt_entity *entity = &task->rt;

	if (!bpf_core_field_exists(((struct rt_rq *)0)->rt_throttled))
		return false;
	if (!bpf_core_field_exists(entity->parent))
		return BPF_CORE_READ(task, se.cfs_rq, rq, rt.rt_throttled);
#pragma nounroll
	for (int depth = 0; entity && depth < MAX_GROUP_DEPTH; depth++) {
		if (BPF_CORE_READ(entity, rt_rq, rt_throttled))
			return true;
		entity = BPF_CORE_READ(entity, parent);
	}
	return false;
}

/* For a deadline or real-time task whose wait begins: the value of held_until. */
__noinline __u64 end_of_hold(__u64 address)
{
	struct task_struct *task = (struct task_struct *)address;

	if (!measures_waits())
		return 0;
	if (BPF_CORE_READ(task, prio) < 0)
		return end_of_deadline_hold(task);
	return is_real_time_held(task) ? HELD_FOR_UNKNOWN : 0;
}

/* Its timer can be late, and only another deadline task can keep it waiting after that has fired.
 */
static __always_inline bool is_held_until_now(__u64 until, int priority_of_running)
{
	return until && until != HELD_FOR_UNKNOWN && priority_of_running >= 0;
}

__noinline __u64 key_of_hold(__u64 task, __u64 until)
{
	return until == HELD_FOR_UNKNOWN
		       ? OWNER_LOST
		       : KEY_THROTTLED | probe_cgroup_of((struct task_struct *)task);
}

/* The task has become runnable, or has lost the CPU and is still so. Its run queue is locked. */
static __always_inline void begin_wait(struct task_struct *task, struct rq *rq, __u64 since,
				       bool is_stamp_right)
{
	struct waiter *waiter;
	__u64 turn;

	if (is_stamp_right && !waiters_are_scarce && task->prio >= RT_PRIORITIES &&
	    !is_unlisted(task))
		return;
	waiter = need_waiter((__u64)task);
	turn = turn_of(task, load_field);
	/* A task that was preempted on its way to sleep is woken while it waits. */
	if (!waiter || waiter->turn == turn)
		return;
	open_turn(waiter, turn, since, task->sched_info.run_delay);
	if (task->prio < RT_PRIORITIES)
		waiter->held_until = end_of_hold(as_number(task));
	waiter->is_unlisted = is_unlisted(task);
	if (waiter->is_unlisted)
		add_unlisted(rq->cpu, as_number(task));
}

/* Allows for what is not known of a wait whose beginning no hook saw. */
static __always_inline void doubt_unseen_wait(struct wait *wait, const struct timeline *line)
{
	struct task_struct *task = (struct task_struct *)wait->task;

	if (BPF_CORE_READ(task, prio) < 0)
		wait->held_until = HELD_FOR_UNKNOWN;
	if (may_stamp_sleepers() && wait->queued && wait->queued < line->began)
		wait->queued = line->began;
}

/* Blames a span from the first throttling in it onwards. Returns where that one starts. */
static __always_inline __u64 blame_throttlings(__u32 cpu, struct timeline *line, __u64 victim,
					       __u64 start, __u64 end, __u64 length)
{
	struct cpu_throttling *found = throttling_of(cpu);

#pragma nounroll
	for (int i = 1; found && i <= MAX_THROTTLINGS_OF_WAIT + 1; i++) {
		line->walk.ready = found->end;
		blame_owners(cpu, victim, found->end, end, length);
		add_cause(cpu, victim, found->key, found->end - found->start, length);
		end = found->start;
		if (!find_earlier_throttling(cpu, start, i == MAX_THROTTLINGS_OF_WAIT))
			break;
	}
	return end;
}

/* Charges what has not been charged of the wait. */
static __always_inline void charge(__u32 cpu, struct timeline *line, const struct wait *wait)
{
	__u64 length = length_of(wait), start = wait->queued, end = wait->now;

	if (wait->charged < wait->earlier)
		add_cause(cpu, wait->victim, wait->earlier_key, wait->earlier - wait->charged,
			  length);
	else
		start += wait->charged - wait->earlier;
	start = larger(start, line->began);
	if (start < end && start < wait->held_until) {
		add_cause(cpu, wait->victim, key_of_hold(wait->task, wait->held_until),
			  smaller(wait->held_until, end) - start, length);
		start = wait->held_until;
	}
	if (start >= end)
		return;
	line->walk.may_be_passed_over = may_be_passed_over(wait->task);
	if (wait->may_be_throttled && find_throttling(cpu, start, end))
		end = blame_throttlings(cpu, line, wait->victim, start, end, length);
	line->walk.ready = larger(wait->queued, wait->held_until);
	blame_owners(cpu, wait->victim, start, end, length);
}

/* Most waits are spent on one CPU, behind the owner that is leaving. */
static __always_inline bool is_simple(const struct wait *wait, const struct owner_slice *newest,
				      struct task_struct *task)
{
	if (wait->earlier | wait->charged | wait->held_until | wait->may_be_throttled)
		return false;
	if (newest->owner != OWNER_IDLE)
		return newest->start <= wait->queued;
	return newest->start < wait->queued && !passes_over(task, task->se.cfs_rq->rq, load_field);
}

static __always_inline void leave_wait(__u32 cpu, struct waiter *waiter, __u64 task)
{
	if (waiter->is_unlisted)
		remove_unlisted(cpu, as_number((void *)task));
	waiter->is_unlisted = false;
	if (!waiter->is_kept)
		forget_waiter(task);
}

/* At the tracepoint. `line` is NULL on a CPU that is not counted, where nothing is charged. */
static __always_inline void end_wait(const struct cpu_state *state, __u32 cpu,
				     struct timeline *line, struct task_struct *prev,
				     struct task_struct *task, struct wait *wait)
{
	struct waiter *waiter = need_waiter((__u64)task);
	struct cfs_rq *group = task->se.cfs_rq;
	__u32 throttled = has_limits() ? throttled_total(group, load_field) : 0;
	struct sighting seen;
	bool was_seen;

	if (!waiter) {
		note_missed_waits(cpu);
		return;
	}
	seen = sight(task, load_field);
	was_seen = waiter->turn == seen.turn;
	recall_wait(wait, waiter, &seen);
	/* The kernel is about to add this to run_delay. */
	close_turn(waiter, wait, seen.turn, seen.delay + (seen.stamp ? wait->now - seen.stamp : 0));
	wait->may_be_throttled =
		throttled != waiter->throttled || (has_limits() && group->throttle_count);
	waiter->throttled = throttled;
	if (line && !was_seen && (task->prio < 0 || wait->queued < line->began))
		doubt_unseen_wait(wait, line);
	if (line && measures_sleeps())
		end_sleep(cpu, &waiter->sleep, wait, seen.turn, start_of(wait) - line->offset);
	leave_wait(cpu, waiter, (__u64)task);
	if (!line)
		return;
	if (is_held_until_now(wait->held_until, prev->prio))
		wait->held_until = wait->now;
	if (!wait->queued || wait->queued > wait->now)
		return;
	if (is_simple(wait, newest_slice(line), task) &&
	    add_simple_wait(state, cpu, wait->victim, newest_slice(line)->owner, length_of(wait)))
		return;
	if (wait->may_be_throttled)
		note_groups(wait);
	charge(cpu, line, wait);
	add_length(cpu, wait->victim, length_of(wait), 1);
}

/*
 * At every switch, after the counters were credited. `state` is NULL on a CPU that is not counted.
 * No clock is read: the run queue's is current, and so is last_ns when the owner has changed.
 */
static __always_inline void note_switch(struct cpu_state *state, __u32 cpu,
					struct task_struct *prev, struct task_struct *next,
					bool is_preempted)
{
	struct timeline *line = timeline_of(cpu);
	bool has_fallen_asleep = false;
	struct wait *wait;
	struct rq *rq;
	__u64 left;

	if (!measures_waits() || !line)
		return;
	rq = next->se.cfs_rq->rq;
	wait = &line->wait;
	wait->now = rq->clock;
	left = wait->now + rest_of_interrupt(cpu, wait->now);
	/* The kernel is about to stamp a runnable task, unless it has an old stamp. */
	if (prev->pid && (is_preempted || is_runnable(prev, load_field)))
		begin_wait(prev, rq, left,
			   is_runnable(prev, load_field) && !prev->sched_info.last_queued &&
				   left == wait->now);
	else if (prev->exit_state)
		forget_waiter((__u64)prev);
	else
		has_fallen_asleep = prev->pid;
	if (!state || !line->began)
		line = 0;
	/* Crediting the counters has cleared the count of switches. */
	if (line && !state->switches)
		set_offset(line, wait->now, state->last_ns);
	if (line && measures_sleeps() && has_fallen_asleep)
		begin_sleep(state, prev, left - line->offset);
	if (line) {
		wait->victim = victim_of(state);
		wait->task = state->task;
		if (has_limits() && prev->se.cfs_rq->throttle_count)
			note_throttled(cpu, state->previous_task);
	}
	if (next->pid)
		end_wait(state, cpu, line, prev, next, wait);
	if (line && !state->switches)
		begin_slice(line, wait->now, culprit_of(state));
}

/* After a flush, at which the running task may turn out to have been moved. */
static __always_inline void note_flush(struct cpu_state *state, __u32 cpu, struct task_struct *task,
				       bool is_first)
{
	struct timeline *line = timeline_of(cpu);

	if (!line || !(is_first || line->began))
		return;
	/* An idle CPU's clock may be far behind, which the next switch puts right. */
	if (is_first) {
		line->began = probe_clock(task);
		line->offset = line->began - state->last_ns;
		sleeps_began = sleeps_began ?: state->last_ns;
	}
	begin_slice(line, state->last_ns + line->offset, culprit_of(state));
}

/* Ends the wait of a task that has the CPU already. The kernel has added it to run_delay. */
static __always_inline void end_untraced_wait(__u32 cpu, struct waiter *waiter,
					      struct timeline *line, __u32 is_leaving)
{
	struct wait *wait = &line->wait;
	struct task_struct *task = (struct task_struct *)wait->task;
	struct sighting seen = sight(task, BPF_CORE_READ);
	__u64 delay = seen.delay, grown;

	seen.turn -= is_leaving;
	/* All the run_delay of a new task is its first wait, unless a migration has noted a part.
	 */
	if (seen.runs == 1 && !waiter->earlier && !waiter->since)
		waiter->turn = waiter->delay = seen.runs = 0;
	grown = growth_of_delay(waiter, &seen);
	seen.stamp = wait->now - smaller(grown, wait->now);
	seen.delay -= grown;
	recall_wait(wait, waiter, &seen);
	close_turn(waiter, wait, seen.turn, delay);
	if (measures_sleeps())
		end_untraced_sleep(cpu, &waiter->sleep, wait->victim, seen.turn,
				   start_of(wait) - line->offset);
	leave_wait(cpu, waiter, wait->task);
}

/* The running task arrived untraced, `ran` ns ago. */
__noinline int note_untraced_arrival(__u32 cpu, __u64 address, __u64 ran, __u32 is_leaving)
{
	struct task_struct *task = (struct task_struct *)address;
	struct cpu_state *state = active_state(cpu);
	struct timeline *line = timeline_of(cpu);
	struct waiter *waiter;
	struct wait *wait;

	if (!state || !line || !line->began)
		return 0;
	wait = &line->wait;
	if (state->owner == OWNER_IDLE) {
		wait->now = state->last_ns + line->offset;
		begin_slice(line, wait->now - smaller(ran, wait->now), OWNER_IDLE);
		return 0;
	}
	*wait = (struct wait){ victim_of(state), address, .may_be_throttled = true };
	wait->now = BPF_CORE_READ(task, sched_info.last_arrival);
	waiter = need_waiter(address);
	if (waiter)
		end_untraced_wait(cpu, waiter, line, is_leaving);
	else
		note_missed_waits(cpu);
	if (wait->queued && wait->queued <= wait->now) {
		note_groups(wait);
		charge(cpu, line, wait);
		add_length(cpu, wait->victim, length_of(wait), 1);
	}
	begin_slice(line, wait->now, culprit_of(state));
	return 0;
}
