/*
 * What is remembered of each task, and when its wait for a CPU began.
 *
 * The kernel stamps a task as it is queued, but the stamp can be missing or old. There is none for
 * a task that is preempted on its way to sleep, and Linux 6.12 stamps a sleeping task that
 * migrates. So the hooks check the stamp as each wait begins, and note the time if it is wrong. A
 * migration clears the stamp, and then the growth of the task's run_delay tells the wait so far.
 */
#pragma once

#include "timeline.bpf.h"

/* In held_until: nothing tells when the hold ends, or what the task waits for afterwards. */
#define HELD_FOR_UNKNOWN (~0ULL)

/*
 * Looking for a reply takes too long for every short sleep. Those of a task are added up, and
 * the one that completes this much is looked at, and stands for all.
 */
enum { SHORT_SLEEP_NS = 1 << 17 };

/* A task's last sleep; see sleeps.bpf.h. Times are those of bpf_ktime_get_ns(). */
struct sleep {
	__u64 turn; /* in which it began; 0 once it has ended */
	__u64 key;  /* of its share, or one of SLEEP_* */
	__u64 began, charged;
	__u32 unsampled; /* ns of short sleeps */
	__u16 reading;	 /* the low bits of the number of the last that saw it */
	bool is_listed;
	bool is_unsettled; /* it ended unseen, and `charged` is how much of it is left */
};

/* Times are on the clock of the task's run queue. */
struct waiter {
	/* Only a hook that has the task's run queue locked writes these. */
	__u64 turn;		    /* that they describe */
	__u64 since;		    /* when the wait began; 0 once it has migrated */
	__u64 delay;		    /* the task's run_delay when it was last seen */
	__u64 earlier, earlier_key; /* the wait on other CPUs, and its cause at a random instant */
	__u64 held_until;	    /* by the budget of a deadline or real-time task */
	__u32 throttled;	    /* the low bits of its group's total at its last arrival */
	bool has_ended, is_unlisted;
	bool is_kept; /* between its waits too */

	/* How much of that turn's wait a reading has put in the tables. A reading has no lock. */
	__u64 charged, charged_turn;

	struct sleep sleep;
};

/* By the address of the task. User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct waiter));
} waiters SEC(".maps");

/*
 * Keeping an entry until its task exits saves making one for each wait. Only so many are kept,
 * which leaves the rest of the map to tasks that are waiting, however many others there are.
 */
const volatile __u64 most_kept_waiters;
__u64 kept_waiters, loose_waiters;

/* Some task has no entry between its waits, so every wait must make one as it begins. */
__u32 waiters_are_scarce;

/* What the kernel says of a task at one moment. */
struct sighting {
	__u64 turn, stamp, delay, runs;
};

/*
 * A *turn* lasts from one switch away from a task to the next, so it has one wait at most. Turns
 * are numbered from the task's start time, so a task that reuses an address repeats no number.
 */
#define turn_of(task, read) (read(task, start_time) + read(task, nvcsw) + read(task, nivcsw))

#define sight(task, read)                                                            \
	((struct sighting){ turn_of(task, read), read(task, sched_info.last_queued), \
			    read(task, sched_info.run_delay), read(task, sched_info.pcount) })

static __always_inline struct waiter *find_waiter(__u64 task)
{
	return bpf_map_lookup_elem(&waiters, &task);
}

/* The entry starts as if the task's last turn had been seen. A new task's run_delay is all its
 * wait. */
__noinline int add_waiter(__u64 address, __u32 is_running)
{
	static const struct waiter blank = { 0 }; /* too large for the stack */
	struct task_struct *task = (struct task_struct *)address;
	struct waiter *waiter;

	if (!measures_waits())
		return 0;
	if (kept_waiters >= most_kept_waiters)
		waiters_are_scarce = 1;
	if (bpf_map_update_elem(&waiters, &address, &blank, BPF_NOEXIST))
		return 0;
	waiter = find_waiter(address);
	if (!waiter)
		return 0;
	if (BPF_CORE_READ(task, sched_info.pcount))
		waiter->delay = BPF_CORE_READ(task, sched_info.run_delay);
	waiter->turn = turn_of(task, BPF_CORE_READ) - !is_running;
	/* Starting at a random point makes the sampling of short sleeps fair to short lives. */
	waiter->sleep.unsampled = (__u32)waiter->turn % SHORT_SLEEP_NS;
	waiter->is_kept = kept_waiters < most_kept_waiters;
	__sync_fetch_and_add(waiter->is_kept ? &kept_waiters : &loose_waiters, 1);
	return 0;
}

/* NULL if there is no room. */
static __always_inline struct waiter *need_waiter(__u64 task)
{
	struct waiter *waiter = find_waiter(task);

	if (waiter)
		return waiter;
	add_waiter(as_number((void *)task), false);
	return find_waiter(task);
}

static __always_inline void forget_waiter(__u64 task)
{
	struct waiter *waiter = find_waiter(task);
	bool was_kept = waiter && waiter->is_kept;

	if (waiter && !bpf_map_delete_elem(&waiters, &task))
		__sync_fetch_and_add(was_kept ? &kept_waiters : &loose_waiters, -1);
}

/* The kernel adds to run_delay whenever it takes a waiting task off a run queue. */
static __always_inline __u64 growth_of_delay(const struct waiter *waiter,
					     const struct sighting *seen)
{
	if (seen->turn - waiter->turn > 1)
		return seen->runs ? 0 : seen->delay;
	return seen->delay - waiter->delay;
}

/* Fills in what is known of the wait's past. */
static __always_inline void recall_wait(struct wait *wait, const struct waiter *waiter,
					const struct sighting *seen)
{
	__u64 grown = growth_of_delay(waiter, seen), since = 0;

	wait->earlier = wait->held_until = 0;
	wait->earlier_key = OWNER_LOST;
	if (waiter->turn == seen->turn) {
		wait->earlier = waiter->earlier;
		wait->earlier_key = waiter->earlier_key;
		wait->held_until = waiter->held_until;
		since = waiter->since;
	}
	wait->charged = waiter->charged_turn == seen->turn ? waiter->charged : 0;
	wait->queued = since ?: seen->stamp;
	if (!since) {
		wait->earlier += grown;
	} else if (grown && seen->stamp > since) {
		/* It was queued anew, and no hook saw where it had been. */
		wait->earlier = seen->stamp - since;
		wait->queued = seen->stamp;
	}
}

static __always_inline void open_turn(struct waiter *waiter, __u64 turn, __u64 since, __u64 delay)
{
	waiter->since = since;
	waiter->delay = delay;
	waiter->earlier = waiter->held_until = 0;
	waiter->earlier_key = OWNER_LOST;
	waiter->has_ended = false;
	in_order();
	waiter->turn = turn;
}

/* Clearing `charged` tells a reading that races with this that its charge was allowed for. */
static __always_inline void close_turn(struct waiter *waiter, const struct wait *wait, __u64 turn,
				       __u64 delay)
{
	waiter->has_ended = true;
	waiter->turn = turn;
	waiter->delay = delay;
	if (wait->charged && waiter->charged == wait->charged)
		waiter->charged = 0;
}
