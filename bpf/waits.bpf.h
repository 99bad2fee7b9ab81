/*
 * Blames each wait for a CPU on its causes. docs/blame.md explains the method.
 *
 * The kernel stamps a task when it is queued, whether it was woken or preempted, and the arriving
 * task still has its stamp at the tracepoint. A migration clears the stamp and adds the wait so far
 * to the task's run_delay, so each task's run_delay is remembered from one arrival to the next.
 */
#pragma once

#include "tasks.bpf.h"
#include "throttling.bpf.h"

/* What is remembered of a task. Only the CPU that holds the task's run queue locked writes it. */
struct waiter {
	__u32 pid;
	__u32 throttled; /* the low bits of its group's total at its last arrival */
	__u64 delay;	 /* its run_delay when this wait began */
	__u64 charged;	 /* how much of this wait is in the tables already */

	/* The wait before its last migration, and the cause at one random instant of that. */
	__u64 earlier, earlier_key;
};

/* User space sets its size. Tasks whose ids differ by less than that never share an entry. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct waiter));
} waiters SEC(".maps");

/* The multiplier keeps the threads of a process off each other's cache lines. */
static __always_inline struct waiter *waiter_at(__u32 pid)
{
	__u32 index = pid * 37 % (1U << WAITER_BITS);

	return measures_waits() ? bpf_map_lookup_elem(&waiters, &index) : 0;
}

/* All the run_delay of a task that has never run belongs to its first wait. */
static __always_inline struct waiter *find_waiter(__u32 pid, __u64 delay, __u64 runs)
{
	struct waiter *waiter = waiter_at(pid);

	if (waiter && (waiter->pid != pid || waiter->delay + waiter->earlier > delay))
		*waiter = (struct waiter){ .pid = pid, .delay = runs ? delay : 0 };
	return waiter;
}

static __always_inline struct waiter *probe_waiter(struct task_struct *task, __u64 delay)
{
	return find_waiter(BPF_CORE_READ(task, pid), delay, BPF_CORE_READ(task, sched_info.pcount));
}

/* One wait, as far as it has got. */
struct wait {
	__u64 victim, task;
	__u64 earlier;	   /* before it came to this run queue */
	__u64 queued, now; /* on this one */
	bool may_be_throttled;
};

/* Blames a span from the first throttling in it onwards. Returns where that one starts. */
static __always_inline __u64 blame_throttlings(__u32 cpu, __u64 victim, __u64 start, __u64 end,
					       __u64 length)
{
	struct cpu_throttling *found = throttling_of(cpu);

#pragma nounroll
	for (int i = 1; found && i <= MAX_THROTTLINGS_OF_WAIT + 1; i++) {
		blame_owners(cpu, victim, found->end, end, length);
		add_cause(cpu, victim, found->key, found->end - found->start, length);
		end = found->start;
		if (!find_earlier_throttling(cpu, start, i == MAX_THROTTLINGS_OF_WAIT))
			break;
	}
	return end;
}

/* Charges what has not been charged of the wait, and returns its whole length. */
static __always_inline __u64 charge(__u32 cpu, const struct timeline *line, struct waiter *waiter,
				    const struct wait *wait)
{
	__u64 length = wait->earlier + wait->now - wait->queued, start = wait->queued,
	      end = wait->now;

	if (waiter->charged < wait->earlier)
		add_cause(cpu, wait->victim, waiter->earlier ? waiter->earlier_key : OWNER_LOST,
			  wait->earlier - waiter->charged, length);
	else
		start += waiter->charged - wait->earlier;
	if (start < line->began)
		start = line->began;
	if (start >= wait->now)
		return length;
	if (wait->may_be_throttled && find_throttling(cpu, wait->task, start, end))
		end = blame_throttlings(cpu, wait->victim, start, end, length);
	blame_owners(cpu, wait->victim, start, end, length);
	return length;
}

static __always_inline void begin_next_wait(struct waiter *waiter, __u64 delay)
{
	waiter->delay = delay;
	waiter->charged = waiter->earlier = 0;
}

/* Most waits are spent on one CPU, behind the owner that is leaving. */
static __always_inline void charge_ended_wait(const struct cpu_state *state, __u32 cpu,
					      struct timeline *line, struct waiter *waiter,
					      const struct wait *wait)
{
	const struct owner_slice *newest = newest_slice(line);

	if (wait->earlier || waiter->charged || wait->may_be_throttled ||
	    newest->start > wait->queued ||
	    !add_simple_wait(state, cpu, wait->victim, newest->owner, wait->now - wait->queued))
		add_length(cpu, wait->victim, charge(cpu, line, waiter, wait), 1);
}

/* At the tracepoint. `line` is NULL on a CPU that is not counted, where nothing is charged. */
static __always_inline void end_wait(const struct cpu_state *state, __u32 cpu,
				     struct timeline *line, struct task_struct *task,
				     struct wait *wait)
{
	__u64 delay = task->sched_info.run_delay;
	struct waiter *waiter = find_waiter(task->pid, delay, task->sched_info.pcount);
	struct cfs_rq *group = task->se.cfs_rq;
	__u32 throttled = has_limits() ? throttled_total(group, load_field) : 0;

	wait->queued = task->sched_info.last_queued;
	if (!waiter || !wait->queued || wait->queued > wait->now)
		return;
	wait->earlier = delay - waiter->delay;
	wait->may_be_throttled =
		throttled != waiter->throttled || (has_limits() && group->throttle_count);
	if (line)
		charge_ended_wait(state, cpu, line, waiter, wait);
	waiter->throttled = throttled;
	begin_next_wait(waiter, delay + wait->now - wait->queued);
}

/*
 * At every switch, after the counters were credited. `state` is NULL on a CPU that is not counted.
 * No clock is read: the run queue's is current, and so is last_ns when the owner has changed.
 */
static __always_inline void note_switch(struct cpu_state *state, __u32 cpu,
					struct task_struct *prev, struct task_struct *next)
{
	struct timeline *line = state ? timeline_of(cpu) : 0;
	struct wait wait;

	if (!measures_waits())
		return;
	wait = (struct wait){ .now = next->se.cfs_rq->rq->clock };
	if (line && !line->began)
		return;
	if (line) {
		wait.victim = victim_of(state);
		wait.task = state->task;
		if (has_limits() && prev->se.cfs_rq->throttle_count)
			note_throttled(cpu, state->previous_task, wait.now);
	}
	if (next->pid)
		end_wait(state, cpu, line, next, &wait);
	/* Crediting the counters has cleared the count of switches. */
	if (line && !state->switches) {
		line->offset = wait.now - state->last_ns;
		begin_slice(line, wait.now, culprit_of(state));
	}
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
	}
	begin_slice(line, state->last_ns + line->offset, culprit_of(state));
}

/* The running task arrived untraced, `ran` ns ago. The kernel has added its wait to run_delay. */
__noinline int note_untraced_arrival(__u32 cpu, __u64 address, __u64 ran)
{
	struct task_struct *task = (struct task_struct *)address;
	struct cpu_state *state = active_state(cpu);
	struct timeline *line = timeline_of(cpu);
	struct wait wait = { .task = address, .may_be_throttled = true };
	struct waiter *waiter;
	__u64 delay;

	if (!state || !line || !line->began)
		return 0;
	if (state->owner == OWNER_IDLE) {
		wait.now = state->last_ns + line->offset;
		begin_slice(line, wait.now - smaller(ran, wait.now), OWNER_IDLE);
		return 0;
	}
	delay = BPF_CORE_READ(task, sched_info.run_delay);
	waiter = probe_waiter(task, delay);
	wait.victim = victim_of(state);
	wait.now = BPF_CORE_READ(task, sched_info.last_arrival);
	if (waiter) {
		wait.earlier = waiter->earlier;
		wait.queued = wait.now - smaller(delay - waiter->delay - wait.earlier, wait.now);
		add_length(cpu, wait.victim, charge(cpu, line, waiter, &wait), 1);
		begin_next_wait(waiter, delay);
	}
	begin_slice(line, wait.now, culprit_of(state));
	return 0;
}

/* The task has just left the run queue of `cpu`, which is still locked, with this run_delay. */
__noinline int note_migration(__u32 cpu, __u64 address, __u64 delay)
{
	struct task_struct *task = (struct task_struct *)address;
	struct timeline *line = timeline_of(cpu);
	struct cpu_throttling *throttling;
	struct waiter *waiter;
	__u64 now, here, when;

	if (!line)
		return 0;
	waiter = probe_waiter(task, delay);
	if (!waiter)
		return 0;
	here = delay - waiter->delay - waiter->earlier;
	if (waiter->charged > waiter->earlier)
		here -= smaller(waiter->charged - waiter->earlier, here);
	waiter->earlier = delay - waiter->delay;
	if (!here ||
	    random_below(waiter->earlier - smaller(waiter->charged, waiter->earlier)) >= here)
		return 0;
	now = probe_clock(task);
	when = now - smaller(random_below(here) + 1, now);
	waiter->earlier_key = active_state(cpu) ? owner_at(cpu, when) : OWNER_LOST;
	throttling = throttling_of(cpu);
	if (!throttling || !find_throttling(cpu, address, now - smaller(here, now), now))
		return 0;
#pragma nounroll
	for (int i = 1; i <= MAX_THROTTLINGS_OF_WAIT && when < throttling->start; i++)
		if (!find_earlier_throttling(cpu, when, i == MAX_THROTTLINGS_OF_WAIT))
			return 0;
	if (when < throttling->end)
		waiter->earlier_key = throttling->key;
	return 0;
}

/*
 * At a swap, for a task that is still waiting. A starved task's wait may never end, so once it is
 * in the last class of lengths, and can move to no other, it is charged as far as it has got.
 */
__noinline int charge_long_wait(__u32 cpu, __u64 address)
{
	struct task_struct *task = (struct task_struct *)address;
	struct wait wait = { .task = address, .may_be_throttled = true };
	struct cpu_state *state = active_state(cpu);
	struct timeline *line = timeline_of(cpu);
	struct waiter *waiter;
	__u64 delay;

	if (!state || !line)
		return 0;
	delay = BPF_CORE_READ(task, sched_info.run_delay);
	waiter = probe_waiter(task, delay);
	wait.queued = BPF_CORE_READ(task, sched_info.last_queued);
	wait.now = state->last_ns + line->offset;
	if (!waiter || !wait.queued || wait.queued > wait.now)
		return 0;
	wait.earlier = delay - waiter->delay;
	if (wait.earlier + wait.now - wait.queued < WAIT_CLASS_3_NS)
		return 0;
	wait.victim = probe_victim(cpu, task);
	waiter->charged = charge(cpu, line, waiter, &wait);
	add_length(cpu, wait.victim, waiter->charged, 0);
	return 0;
}

/* Returns the task if it is still in the wait with which it left this CPU. */
__noinline __u64 still_throttled(__u32 cpu, __u64 slot)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct throttled_task *left;
	struct task_struct *task;

	if (!all)
		return 0;
	opaque(slot);
	left = &all->tasks[slot % (1 << THROTTLING_BITS)];
	task = (struct task_struct *)left->task;
	if (task && BPF_CORE_READ(task, sched_info.last_queued) != left->since)
		left->task = 0;
	return left->task;
}
