/*
 * Times each sleep, and charges those that were not idle.
 *
 * A sleep is charged as its task comes back, and at each reading as far as it has got. For that a
 * task joins a queue when it falls asleep, unless it is there already. A reading keeps only those
 * that are blocked, so a thread that stays idle is looked at once.
 */
#pragma once

#include "disks.bpf.h"
#include "reclaim.bpf.h"
#include "sleep_keys.h"
#include "tasks.bpf.h"
#include "waiters.bpf.h"

/* The unit tests, which compile this for the host, have their own. */
#ifdef __bpf__
#include "requests.bpf.h"
#include "sleep_reason.bpf.h"
#endif

/* Addresses of tasks. A reading adds its number, to see where to stop. User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(value_size, sizeof(__u64));
} sleepers SEC(".maps");

/* Nothing before this is charged. It is 0 until a CPU is counted. */
__u64 sleeps_began;

/* Some sleeper found no room. User space clears this, and enlists all tasks again. */
__u32 sleeps_missed;

static __always_inline bool measures_sleeps(void)
{
	return wants(REASONS_BLOCKED) && measures_waits();
}

static __always_inline void list_sleeper(struct sleep *sleep, __u64 task)
{
	if (sleep->is_listed)
		return;
	sleep->is_listed = true;
	if (!bpf_map_push_elem(&sleepers, &task, 0))
		return;
	sleep->is_listed = false;
	sleeps_missed = 1;
}

/* Sleepers leave a part of the map to the tasks that wait for a CPU. */
static __always_inline struct waiter *need_sleeper(__u64 task)
{
	struct waiter *waiter = find_waiter(task);

	if (!waiter && loose_waiters < most_kept_waiters / 4 * 3)
		waiter = need_waiter(task);
	if (!waiter)
		sleeps_missed = 1;
	return waiter;
}

/* If the last sleep was not looked at, this one stands for both, as far back as its request. */
static __always_inline void open_sleep(struct sleep *sleep, __u64 key, __u64 turn, __u64 now)
{
	if (sleep->is_unsettled && key == SLEEP_ON_FILES)
		now -= sleep->charged;
	sleep->is_unsettled = false;
	sleep->key = key;
	sleep->began = sleep->charged = now;
	in_order();
	sleep->turn = turn;
}

/* Adds the culprit to the reason, where that takes more than the task can tell. */
static __always_inline __u64 key_of_sleep(__u64 task, __u64 key)
{
	if (reason_of_key(key) == REASON_DISK_DEVICE && wants(REASON_BIT(REASON_DISK_DEVICE)))
		return disk_key(task);
	if (reason_of_key(key) == REASON_MEMORY_HOST && wants(REASONS_MEMORY))
		return memory_key(task);
	return key;
}

/* At the tracepoint, for a task that is not runnable. */
static __always_inline void begin_sleep(const struct cpu_state *state, struct task_struct *task,
					__u64 now)
{
	struct waiter *waiter = need_sleeper(state->previous_task);
	__u64 key;

	if (!waiter)
		return;
	key = reason_for_sleep(task);
	if (is_blocked_key(key))
		key = key_of_sleep(state->previous_task, key);
	open_sleep(&waiter->sleep, key, turn_of(task, load_field), now);
	list_sleeper(&waiter->sleep, state->previous_task);
}

static __always_inline void add_sleep(__u32 cpu, __u64 victim, __u64 key, __u64 ns, __u64 length)
{
	if (wants(REASON_BIT(reason_of_key(key) % 64)))
		add_share(cpu, victim, key, ns, length);
}

/* A request that was ahead of the task's took about as long, so it is sought as far again back. */
__noinline int add_disk_sleep(__u32 cpu, __u64 victim, __u64 task, __u64 start, __u64 end)
{
	struct waiter *waiter = measures_sleeps() ? find_waiter(task) : 0;
	__u64 length;

	if (!waiter || !wants(REASON_BIT(REASON_DISK_DEVICE)))
		return 0;
	length = end - waiter->sleep.began;
	blame_disk_users(cpu, victim, waiter->sleep.key & KEY_CGROUP_MASK, end - start, length,
			 waiter->sleep.began - smaller(length, waiter->sleep.began));
	return 0;
}

/* Narrows the span to the time that was lost. Returns false if none was. */
static __always_inline bool find_loss(__u64 task, struct awaited *span)
{
	span->start = larger(span->start, sleeps_began);
	if (span->key == SLEEP_ON_FILES)
		return wants(REASONS_REPLY) && find_reply(task, span);
	return is_blocked_key(span->key) && span->start < span->end;
}

/* An event loop's timers cut its wait for one reply into many sleeps, and it is no shorter for
 * that. */
static __always_inline __u64 start_of_loss(const struct awaited *span, __u64 start)
{
	return span->sent ? smaller(start, larger(span->sent, sleeps_began)) : start;
}

/* Charges the rest of a sleep that ended at `woken`. */
__noinline int charge_sleep(__u32 cpu, __u64 victim, __u64 task, __u64 woken, __u32 is_sample)
{
	struct waiter *waiter = measures_sleeps() ? find_waiter(task) : 0;
	struct awaited span;
	__u64 ns, length;

	if (!waiter)
		return 0;
	span = (struct awaited){ waiter->sleep.key, waiter->sleep.charged, .end = woken };
	if (!find_loss(task, &span))
		return 0;
	if (reason_of_key(span.key) == REASON_DISK_DEVICE)
		return add_disk_sleep(cpu, victim, task, span.start, span.end);
	ns = span.end - span.start;
	length = span.end - start_of_loss(&span, span.start > waiter->sleep.charged
							 ? span.start
							 : waiter->sleep.began);
	add_sleep(cpu, victim, span.key,
		  is_sample ? ns * SHORT_SLEEP_NS / (woken - waiter->sleep.began) : ns, length);
	return 0;
}

/* Turns a sleep on files into one that is idle, or blocked for as long as it awaited a reply. */
__noinline int settle_sleep(__u64 task)
{
	struct waiter *waiter = measures_sleeps() ? find_waiter(task) : 0;
	struct awaited span;
	__u64 now;

	if (!waiter || waiter->sleep.key != SLEEP_ON_FILES ||
	    waiter->sleep.turn != turn_of((struct task_struct *)task, BPF_CORE_READ))
		return 0;
	now = bpf_ktime_get_ns();
	span = (struct awaited){ SLEEP_ON_FILES, waiter->sleep.charged, .end = now };
	if (waiter->sleep.began + SHORT_SLEEP_NS > now)
		return 0;
	if (!find_loss(task, &span)) {
		waiter->sleep.key = SLEEP_IDLE;
		return 0;
	}
	if (span.start > waiter->sleep.charged)
		waiter->sleep.began = span.start;
	waiter->sleep.began = start_of_loss(&span, waiter->sleep.began);
	waiter->sleep.charged = now - (span.end - span.start);
	waiter->sleep.key = span.key;
	return 0;
}

/* Its arrival may not be traced, and by the time that is noticed it has left its system call. */
static __always_inline void note_wakeup(struct task_struct *task, const struct rq *rq)
{
	if (wants(REASONS_REPLY) && rq->clock - task->sched_info.last_arrival > 2 * SHORT_SLEEP_NS)
		settle_sleep(as_number(task));
}

/* Like end_sleep(), with no stack to spare for finding who used a disk. */
static __always_inline void end_untraced_sleep(__u32 cpu, struct sleep *sleep, __u64 victim,
					       __u64 turn, __u64 woken)
{
	bool is_disk = reason_of_key(sleep->key) == REASON_DISK_DEVICE;

	if (sleep->turn != turn)
		return;
	sleep->turn = 0;
	if (is_blocked_key(sleep->key) && woken > sleep->charged)
		add_sleep(cpu, victim, is_disk ? sleep->key & ~KEY_CGROUP_MASK : sleep->key,
			  woken - sleep->charged, woken - sleep->began);
	sleep->is_unsettled = sleep->key == SLEEP_ON_FILES && woken > sleep->charged;
	sleep->charged = woken - sleep->charged;
}

/* The task has the CPU again, in this turn. */
static __always_inline void end_sleep(__u32 cpu, struct sleep *sleep, const struct wait *wait,
				      __u64 turn, __u64 woken)
{
	bool is_sample;

	if (sleep->turn != turn)
		return;
	sleep->turn = 0;
	if (sleep->key < SLEEP_ON_FILES || woken <= sleep->charged)
		return;
	is_sample = sleep->key == SLEEP_ON_FILES && woken - sleep->began < SHORT_SLEEP_NS;
	if (is_sample) {
		sleep->unsampled += woken - sleep->began;
		if (sleep->unsampled < SHORT_SLEEP_NS)
			return;
		sleep->unsampled -= SHORT_SLEEP_NS;
	}
	charge_sleep(cpu, wait->victim, wait->task, woken, is_sample);
}

static __always_inline bool is_asleep(const struct sleep *sleep, struct task_struct *task)
{
	return !is_runnable(task, BPF_CORE_READ) && sleep->turn == turn_of(task, BPF_CORE_READ);
}

/* What has changed while the task slept. One that was frozen in place was idle until then. */
static __always_inline void review_sleep(struct sleep *sleep, __u64 task, __u64 last_reading)
{
	const __u64 in_place = KEY_OF(REASON_FROZEN, 0);
	__u64 key;

	if (is_frozen_in_place((struct task_struct *)task)) {
		if (sleep->key != in_place)
			sleep->charged = larger(sleep->charged, last_reading);
		sleep->key = in_place;
	} else if (sleep->key == in_place) {
		sleep->key = probe_sleep(task);
	} else if (is_blocked_key(sleep->key) && reason_of_key(sleep->key) == REASON_LOCK) {
		key = probe_sleep(task);
		if (is_blocked_key(key) && reason_of_key(key) == REASON_LOCK)
			sleep->key = key;
	}
}

/* The times of this reading and of the one before. */
__u64 reading_ns, last_reading_ns;

/* Charges a task's sleep so far. Returns whether it is blocked. */
__noinline int charge_sleeper(__u32 cpu, __u64 address)
{
	struct waiter *waiter = measures_sleeps() ? find_waiter(address) : 0;
	struct task_struct *task = (struct task_struct *)address;
	struct awaited span;

	if (!waiter || !is_asleep(&waiter->sleep, task))
		return false;
	/* It is too young to tell from a short one. */
	if (waiter->sleep.began + SHORT_SLEEP_NS > reading_ns)
		return true;
	review_sleep(&waiter->sleep, address, last_reading_ns);
	span = (struct awaited){ waiter->sleep.key, waiter->sleep.charged, .end = reading_ns };
	if (!find_loss(address, &span)) {
		waiter->sleep.charged = reading_ns;
		if (!waiter->is_kept && is_asleep(&waiter->sleep, task))
			forget_waiter(address);
		return false;
	}
	/* A task takes far longer to get from its wake-up to a CPU than this takes. */
	if (!is_asleep(&waiter->sleep, task))
		return true;
	waiter->sleep.charged = reading_ns;
	if (reason_of_key(span.key) == REASON_DISK_DEVICE)
		add_disk_sleep(cpu, probe_victim(cpu, task), address, span.start, span.end);
	else
		add_sleep(cpu, probe_victim(cpu, task), span.key, span.end - span.start,
			  span.end - start_of_loss(&span, span.start > last_reading_ns
								  ? span.start
								  : waiter->sleep.began));
	return true;
}

/* A task is in the queue twice if its entry was made anew. */
__noinline int visit_sleeper(__u32 cpu, __u64 task)
{
	struct waiter *waiter = measures_sleeps() ? find_waiter(task) : 0;

	if (!waiter || waiter->sleep.reading == (__u16)reading_number)
		return 0;
	waiter->sleep.reading = reading_number;
	waiter->sleep.is_listed = false;
	fence(&waiter->sleep.charged);
	if (charge_sleeper(cpu, task))
		list_sleeper(&waiter->sleep, task);
	return 0;
}

/* Returns whether there are more. */
static __always_inline bool visit_sleepers(__u32 cpu, bool is_first)
{
	const __u64 end = 0;
	__u64 task;

	if (is_first) {
		reading_number++;
		last_reading_ns = reading_ns;
		reading_ns = bpf_ktime_get_ns();
		/* In a full queue the mark takes the place of the oldest. */
		if (bpf_map_push_elem(&sleepers, &end, 0)) {
			sleeps_missed = 1;
			if (!bpf_map_pop_elem(&sleepers, &task))
				visit_sleeper(cpu, task);
			bpf_map_push_elem(&sleepers, &end, BPF_EXIST);
		}
		if (sleeps_missed)
			note_missed(cpu, REASONS_BLOCKED);
	}
#pragma nounroll
	for (int i = 0; i < BATCH; i++) {
		if (bpf_map_pop_elem(&sleepers, &task) || task == end)
			return false;
		visit_sleeper(cpu, task);
	}
	return true;
}

/* For a task that no hook saw fall asleep, or that was idle when a reading saw it. */
__noinline int enlist_sleeper(__u64 address)
{
	struct task_struct *task = (struct task_struct *)address;
	struct waiter *waiter = measures_sleeps() ? find_waiter(address) : 0;
	__u64 turn = turn_of(task, BPF_CORE_READ), now = bpf_ktime_get_ns();
	struct awaited span = { .end = now };

	if (!measures_sleeps() || is_runnable(task, BPF_CORE_READ) ||
	    BPF_CORE_READ(task, se.cfs_rq, rq, curr) == task)
		return 0;
	if (waiter && waiter->sleep.turn == turn) {
		if (waiter->sleep.key >= SLEEP_ON_FILES)
			list_sleeper(&waiter->sleep, address);
		return 0;
	}
	span.key = probe_sleep(address);
	if (!waiter && !is_blocked_key(span.key) &&
	    (span.key != SLEEP_ON_FILES || !find_reply(address, &span)))
		return 0;
	waiter = need_sleeper(address);
	if (!waiter)
		return 0;
	span.key = probe_sleep(address);
	if (is_blocked_key(span.key))
		span.key = key_of_sleep(address, span.key);
	open_sleep(&waiter->sleep, span.key, turn, now);
	if (span.key >= SLEEP_ON_FILES)
		list_sleeper(&waiter->sleep, address);
	return 0;
}

/* The next reading is to look at it. Only a task that sleeps on files can have lost its entry. */
static __always_inline void note_asked_for(__u64 task)
{
	struct waiter *waiter = task && measures_sleeps() ? need_sleeper(task) : 0;

	if (!waiter)
		return;
	if (!waiter->is_kept && !waiter->sleep.turn)
		open_sleep(&waiter->sleep, SLEEP_ON_FILES,
			   turn_of((struct task_struct *)task, BPF_CORE_READ), bpf_ktime_get_ns());
	list_sleeper(&waiter->sleep, task);
}
