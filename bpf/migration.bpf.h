/*
 * A task that migrates while it waits. The hook may run on any CPU. It has the old run queue
 * locked, which does not keep a reading from running there, so it uses none of that CPU's scratch
 * state.
 */
#pragma once

#include "waits.bpf.h"

/* Whether the instant is in one of a record's past throttlings: 0, KEY_THROTTLED or OWNER_LOST. */
__noinline __u64 past_throttling_at(__u32 cpu, __u64 number, __u64 end, __u64 when)
{
	struct cpu_throttling *all = throttling_of(cpu);

	if (!all)
		return 0;
#pragma nounroll
	for (int i = 0; i < MAX_THROTTLINGS_OF_WAIT; i++) {
		const struct past_throttling *past = past_throttling(all, number);

		if (when >= end)
			return 0;
		if (all->newest - number >= PAST_THROTTLINGS)
			break;
		if (when >= past->start)
			return KEY_THROTTLED;
		number = past->older.number;
		end = past->older.end;
	}
	return OWNER_LOST;
}

/* The same for all of a group's throttlings. */
__noinline __u64 group_throttling_at(__u32 cpu, __u64 address, __u64 queued, __u64 when, __u64 now)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct cfs_rq *group = (struct cfs_rq *)address;
	struct timeline *line = timeline_of(cpu);
	struct span span = { 0, 0 };
	struct throttling *last;
	__u64 serial, period;
	bool is_throttled;

	if (!all || !line || !may_have_throttled(group))
		return 0;
	serial = serial_of(group);
	last = throttling_in(all, slot_of_group(cpu, serial));
	period = smaller(period_start(group, line), now);
	is_throttled = BPF_CORE_READ_BITFIELD_PROBED(group, throttled);
	if (is_throttled) {
		span.start = BPF_CORE_READ(group, throttled_clock);
		span.end = span.start || !throttles_each_task() ? now : 0;
	} else if (last->group == serial &&
		   (last->lasting ||
		    (probe_total(group) != last->total && BPF_CORE_READ(group, runtime_enabled)))) {
		span = ended_span(last, group, period, queued, now);
	}
	if (span.start <= when && when < span.end)
		return KEY_THROTTLED;
	if (last->group != serial)
		return BPF_CORE_READ(group, runtime_enabled) && probe_total(group) && when < period
			       ? OWNER_LOST
			       : 0;
	if (last->uncertain && when < last->end)
		return OWNER_LOST;
	return past_throttling_at(cpu, last->past.number, last->past.end, when);
}

/*
 * The key of the limit that held the task back at `when`, or 0. A group's
 * total grows while an ancestor is throttled too, so the highest that was throttled is the one.
 */
__noinline __u64 throttling_at(__u32 cpu, __u64 task, __u64 queued, __u64 when, __u64 now)
{
	struct sched_entity *entity;
	__u64 key = 0;

	if (!throttling_of(cpu))
		return 0;
	entity = &((struct task_struct *)task)->se;
#pragma nounroll
	for (int depth = 0; entity && depth < MAX_GROUP_DEPTH; depth++) {
		__u64 group = (__u64)BPF_CORE_READ(entity, cfs_rq);
		__u64 found = group_throttling_at(cpu, group, queued, when, now);

		key = found == KEY_THROTTLED ? key_of_limit(group, task) : key ?: found;
		entity = BPF_CORE_READ(entity, parent);
	}
	if (key || !entity)
		return key;
	return may_be_held_from_above(BPF_CORE_READ((struct task_struct *)task, se.cfs_rq))
		       ? OWNER_LOST
		       : 0;
}

/* Why the task, which was queued on `cpu` from `queued` until `now`, was waiting at `when`. */
__noinline __u64 cause_at(__u32 cpu, __u64 task, __u64 queued, __u64 when, __u64 now)
{
	if (!measures_waits() || !active_state(cpu))
		return OWNER_LOST;
	return throttling_at(cpu, task, queued, when, now)
		       ?: owner_at(cpu, when, may_be_passed_over(task) ? 0 : queued);
}

/* Adds the last `here` ns to the earlier part of the wait. Each instant of that is as likely to
 * tell. */
static __always_inline void add_to_earlier(__u32 cpu, struct waiter *waiter, __u64 task, __u64 here,
					   __u64 now)
{
	__u64 charged = waiter->charged_turn == waiter->turn ? waiter->charged : 0;
	__u64 all = waiter->earlier + here, pending = all - smaller(charged, all);
	__u64 when = now - 1 - random_below(smaller(pending, here));

	waiter->earlier = all;
	if (random_below(pending) >= smaller(pending, here))
		return;
	waiter->earlier_key = when < waiter->held_until
				      ? key_of_hold(task, waiter->held_until)
				      : cause_at(cpu, task, now - here, when, now);
}

/* The task has just left the run queue of `cpu`. The kernel will stamp it on the next. */
__noinline int note_migration(__u32 cpu, __u64 address, __u32 to, __u32 is_unlisted)
{
	struct task_struct *task = (struct task_struct *)address;
	struct timeline *line = timeline_of(cpu);
	struct waiter *waiter;
	struct sighting seen;
	__u64 now, here;

	if (!line)
		return 0;
	waiter = need_waiter(address);
	if (!waiter)
		return 0;
	seen = sight(task, BPF_CORE_READ);
	now = probe_clock(task);
	here = growth_of_delay(waiter, &seen);
	if (waiter->turn != seen.turn)
		open_turn(waiter, seen.turn, 0, seen.delay);
	else if (waiter->since)
		here = now - smaller(waiter->since, now);
	if (is_held_until_now(waiter->held_until, BPF_CORE_READ(task, se.cfs_rq, rq, curr, prio)))
		waiter->held_until = now;
	waiter->since = waiter->throttled = 0;
	waiter->delay = seen.delay;
	in_order();
	add_to_earlier(cpu, waiter, address, smaller(here, now - smaller(line->began, now)), now);
	if (waiter->is_unlisted)
		remove_unlisted(cpu, address);
	waiter->is_unlisted = is_unlisted;
	if (is_unlisted)
		add_unlisted(to, address);
	return 0;
}

/* A sleeping task migrates too: as it is woken, and since Linux 6.12 also before. */
static __always_inline bool is_waiting(struct task_struct *task)
{
	struct waiter *waiter;

	if (is_runnable(task, load_field))
		return true;
	waiter = find_waiter((__u64)task);
	if (!waiter)
		return false;
	if (waiter->turn == turn_of(task, load_field))
		return !waiter->has_ended;
	/* It is about to be stamped in its sleep, which may add to its run_delay. */
	if (may_stamp_sleepers() && task->se.sched_delayed)
		waiter->turn = 0;
	return false;
}
