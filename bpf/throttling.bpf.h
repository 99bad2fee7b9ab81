/*
 * When a CPU limit held a group's tasks back on one CPU, and whose limit it was.
 *
 * The kernel traces neither end of a throttling. It begins at a switch away from one of the group's
 * tasks, which is seen, or as a task wakes in the empty group, and then no wait began earlier. It
 * nearly always ends as the limit's period begins anew, which the period's timer tells. That one
 * took place at all shows in the group's total of throttled time.
 */
#pragma once

#include "holders.bpf.h"
#include "timeline.bpf.h"

enum { THROTTLING_BITS = 9, MAX_GROUP_DEPTH = 32 };

/* One of many threads can wait through a number of throttlings. So many are told apart. */
enum { PAST_THROTTLINGS = 1024, MAX_THROTTLINGS_OF_WAIT = BATCH };

/* Leads to a throttling that has ended. All 0 if there is none. */
struct throttling_link {
	__u64 number, end;
};

struct past_throttling {
	__u64 start;
	struct throttling_link older; /* of the same group */
};

/* The latest throttling of one limited group on one CPU. */
struct throttling {
	__u64 group; /* its serial number, which is never used again; 0 in a free slot */
	__u64 total; /* the kernel's, when this was last brought up to date */
	__u64 start; /* 0 if it was not seen */
	__u64 end;
	__u64 lag;		     /* of the clock of that total, when it began */
	__u32 lasting;		     /* it has begun, and its end is not yet known */
	__u32 uncertain;	     /* there was nothing to compare the total with */
	struct throttling_link past; /* the latest that has ended, which may be this one */
};

struct cpu_throttling {
	struct throttling groups[1 << THROTTLING_BITS];
	struct past_throttling past[PAST_THROTTLINGS]; /* a ring, by number */
	__u64 newest;
	__u64 forgotten; /* the end of the latest throttling whose slot went to another group */

	/* What find_throttling() or find_earlier_throttling() found. Only this CPU may use them. */
	__u64 start, end, key, seen;
	struct throttling_link older;
};

/* User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cpu_throttling));
} throttlings SEC(".maps");

/* These need CONFIG_CFS_BANDWIDTH. */
static __always_inline bool has_limits(void)
{
	return bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count);
}

static __always_inline struct cpu_throttling *throttling_of(__u32 cpu)
{
	return measures_waits() && has_limits() ? bpf_map_lookup_elem(&throttlings, &cpu) : 0;
}

static __always_inline struct throttling *throttling_in(struct cpu_throttling *all, __u64 slot)
{
	opaque(slot);
	return &all->groups[slot % (1 << THROTTLING_BITS)];
}

static __always_inline __u64 serial_of(struct cfs_rq *group)
{
	return BPF_CORE_READ(group, tg, css.serial_nr);
}

/* The group's slot. If it has none, a free one, or the one whose throttling is the oldest. */
__noinline __u64 slot_of_group(__u32 cpu, __u64 serial)
{
	struct cpu_throttling *all = throttling_of(cpu);
	__u64 best = 0, oldest = ~0ULL;

#pragma nounroll
	for (int probe = 0; all && probe < SLOT_PROBES; probe++) {
		__u64 slot = slot_of(serial, probe, THROTTLING_BITS);
		const struct throttling *last = &all->groups[slot];
		__u64 age = larger(last->start, last->end);

		if (last->group == serial || !last->group)
			return slot;
		if (age < oldest)
			oldest = age, best = slot;
	}
	return best;
}

/* The group may have lost a slot before, so its past is unknown as far as any was forgotten. */
static __always_inline void take_slot(struct cpu_throttling *all, struct throttling *last,
				      __u64 serial, __u64 now)
{
	if (last->group)
		all->forgotten = larger(all->forgotten, last->lasting ? now : last->end);
	*last = (struct throttling){ serial,
				     .past = { all->newest - PAST_THROTTLINGS, all->forgotten } };
}

/* Linux 6.6 and later keep the total in real time. Earlier totals can run slower. */
static __always_inline bool has_exact_total(struct cfs_rq *group)
{
	return bpf_core_field_exists(group->throttled_clock_self_time);
}

/* The total under whichever name this kernel has. `read` loads a field of the group. */
#define throttled_total(group, read)                                     \
	(has_exact_total(group) ? read(group, throttled_clock_self_time) \
	 : bpf_core_field_exists((group)->throttled_clock_pelt_time)     \
		 ? read(group, throttled_clock_pelt_time)                \
	 : bpf_core_field_exists((group)->throttled_clock_task_time)     \
		 ? read(group, throttled_clock_task_time)                \
		 : 0)

static __always_inline __u64 probe_total(struct cfs_rq *group)
{
	return throttled_total(group, BPF_CORE_READ);
}

/* How far the clock of a total that is not exact has fallen behind. */
static __always_inline __u64 probe_lag(struct cfs_rq *group)
{
	struct rq *rq;

	if (has_exact_total(group))
		return 0;
	rq = BPF_CORE_READ(group, rq);
	if (!bpf_core_field_exists(group->throttled_clock_pelt_time))
		return BPF_CORE_READ(rq, clock) - BPF_CORE_READ(rq, clock_task);
	return BPF_CORE_READ(rq, clock) - BPF_CORE_READ(rq, clock_pelt) +
	       BPF_CORE_READ(rq, lost_idle_time);
}

static __always_inline struct past_throttling *past_throttling(struct cpu_throttling *all,
							       __u64 number)
{
	opaque(number);
	return &all->past[number % PAST_THROTTLINGS];
}

/* The kernel forgets when a throttling began once it ends. */
__noinline int begin_throttling(__u32 cpu, __u64 address)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct cfs_rq *group = (struct cfs_rq *)address;
	struct throttling *last;
	__u64 start, serial;

	if (!all || !BPF_CORE_READ_BITFIELD_PROBED(group, throttled))
		return 0;
	start = BPF_CORE_READ(group, throttled_clock);
	if (!start)
		return 0;
	serial = serial_of(group);
	last = throttling_in(all, slot_of_group(cpu, serial));
	if (last->group != serial)
		take_slot(all, last, serial, start);
	last->total = probe_total(group);
	last->start = start;
	last->lag = probe_lag(group);
	last->end = last->uncertain = 0;
	last->lasting = 1;
	return 0;
}

/* As a throttled task leaves the CPU. */
__noinline int note_throttled(__u32 cpu, __u64 task)
{
	struct sched_entity *entity;

	if (!throttling_of(cpu))
		return 0;
	entity = &((struct task_struct *)task)->se;
#pragma nounroll
	for (int depth = 0; entity && depth < MAX_GROUP_DEPTH; depth++) {
		begin_throttling(cpu, (__u64)BPF_CORE_READ(entity, cfs_rq));
		entity = BPF_CORE_READ(entity, parent);
	}
	return 0;
}

/* When the limit's period last began, on the run queue's clock. */
static __always_inline __u64 period_start(struct cfs_rq *group, const struct timeline *line)
{
	struct task_group *limit = BPF_CORE_READ(group, tg);

	return BPF_CORE_READ(limit, cfs_bandwidth.period_timer._softexpires) -
	       BPF_CORE_READ(limit, cfs_bandwidth.period) + line->offset;
}

struct span {
	__u64 start, end; /* `start` is 0 if it is not known */
};

/*
 * The throttling that has ended since the record was brought up to date, as a task sees it that has
 * waited from `queued` until `now`. Run time that another CPU gives back can end a throttling
 * before its period does, and a late timer after.
 */
static __always_inline struct span ended_span(const struct throttling *last, struct cfs_rq *group,
					      __u64 period, __u64 queued, __u64 now)
{
	struct span span = { last->lasting ? last->start : 0, 0 };
	__u64 from = span.start ?: queued, grown = probe_total(group) - last->total, lag;

	span.end = period > from ? period : now;
	if (!grown)
		return span;
	if (span.start) {
		lag = probe_lag(group) - last->lag;
		span.end = smaller(span.end, from + grown + ((__s64)lag > 0 ? lag : 0));
		span.end = smaller(larger(span.end, from + grown), now);
	} else if (has_exact_total(group) && period <= from) {
		span.end = smaller(from + grown, now);
	} else if (has_exact_total(group)) {
		span.start = period - smaller(grown, period);
	}
	return span;
}

/* Brings the record of a group that is not throttled up to date. */
static __always_inline void end_throttling(struct cpu_throttling *all, struct throttling *last,
					   struct cfs_rq *group, __u64 period, __u64 queued,
					   __u64 now)
{
	__u64 total = probe_total(group);
	struct span span;

	if (!last->lasting && total == last->total)
		return;
	span = ended_span(last, group, period, queued, now);
	last->start = span.start;
	last->end = span.end;
	last->total = total;
	last->lasting = last->uncertain = 0;
	*past_throttling(all, ++all->newest) = (struct past_throttling){ last->start, last->past };
	last->past = (struct throttling_link){ all->newest, last->end };
}

/* Brings the group's record up to date, or makes one if it has a limit. */
__noinline int update_group(__u32 cpu, __u64 address, __u64 slot, __u64 queued, __u64 now)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct cfs_rq *group = (struct cfs_rq *)address;
	struct timeline *line = timeline_of(cpu);
	__u64 serial = serial_of(group), period;
	struct throttling *last;

	if (!all || !line || BPF_CORE_READ_BITFIELD_PROBED(group, throttled))
		return 0;
	last = throttling_in(all, slot);
	/* A limit that was removed has ended one throttling at most. */
	if (!BPF_CORE_READ(group, runtime_enabled) && !(last->group == serial && last->lasting))
		return 0;
	period = smaller(period_start(group, line), now);
	if (last->group == serial) {
		end_throttling(all, last, group, period, queued, now);
		return 0;
	}
	take_slot(all, last, serial, now);
	last->total = probe_total(group);
	last->end = last->total ? period : 0;
	last->uncertain = 1;
	return 0;
}

__noinline __u64 key_of_limit(__u64 group, __u64 task)
{
	if (!has_limits())
		return 0;
	return KEY_THROTTLED |
	       id_of_limit(BPF_CORE_READ((struct cfs_rq *)group, tg, css.cgroup), task);
}

/* The root group and those of autogroup have no serial number, and are never throttled. */
static __always_inline bool may_have_throttled(struct cfs_rq *group)
{
	return BPF_CORE_READ(group, runtime_enabled) || probe_total(group);
}

/* A limit further up than MAX_GROUP_DEPTH shows only in the task's own group. */
static __always_inline bool may_be_held_from_above(struct cfs_rq *group)
{
	return BPF_CORE_READ(group, throttle_count) || probe_total(group);
}

/*
 * Takes this group's throttling if it covers more of the wait than the one found so far. A group's
 * total grows while an ancestor is throttled too, so one that was not seen yields to any ancestor.
 */
__noinline int consider_group(__u32 cpu, __u64 address, __u64 task, __u64 queued, __u64 now)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct cfs_rq *group = (struct cfs_rq *)address;
	struct throttling *last;
	__u64 start = 0, end = now, serial;
	bool is_lasting = false, uncertain = false;

	if (!all)
		return 0;
	serial = serial_of(group);
	last = throttling_in(all, slot_of_group(cpu, serial));
	if (BPF_CORE_READ_BITFIELD_PROBED(group, throttled)) {
		start = BPF_CORE_READ(group, throttled_clock);
		/* From Linux 6.18 its clock starts only once a task has been stopped. */
		is_lasting = start || !throttles_each_task();
	}
	if (!is_lasting && last->group != serial)
		return 0;
	if (!is_lasting) {
		start = last->start;
		end = last->end;
		uncertain = last->uncertain;
	}
	queued = start > queued ? start : queued;
	now = smaller(end, now);
	if (queued >= now || (all->seen && now - queued < all->end - all->start) ||
	    (uncertain && all->key))
		return 0;
	all->start = queued;
	all->end = now;
	all->seen = start;
	all->older = last->past;
	if (last->group != serial)
		all->older.end = 0;
	all->key = uncertain ? OWNER_LOST : key_of_limit(address, task);
	return 0;
}

/* None of these calls another, which saves stack. A throttling may have begun before counting did.
 */
static __always_inline void look_at_group(__u32 cpu, struct cfs_rq *group, __u64 task, __u64 queued,
					  __u64 now)
{
	if (!may_have_throttled(group))
		return;
	begin_throttling(cpu, (__u64)group);
	update_group(cpu, (__u64)group, slot_of_group(cpu, serial_of(group)), queued, now);
	consider_group(cpu, (__u64)group, task, queued, now);
}

static __always_inline void note_groups(struct wait *wait)
{
	struct task_struct *task = (struct task_struct *)wait->task;

	wait->group = (__u64)BPF_CORE_READ(task, se.cfs_rq);
	wait->above = (__u64)BPF_CORE_READ(task, se.parent);
}

/*
 * Finds the last throttled part of a span of the wait that this CPU is blaming, after
 * note_groups(). Returns whether there is one.
 */
__noinline int find_throttling(__u32 cpu, __u64 queued, __u64 now)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct timeline *line = timeline_of(cpu);
	struct sched_entity *entity;
	struct cfs_rq *group;

	if (!all || !line)
		return 0;
	all->start = all->end = all->key = all->seen = 0;
	group = (struct cfs_rq *)line->wait.group;
	entity = (struct sched_entity *)line->wait.above;
#pragma nounroll
	for (int depth = 0; depth < MAX_GROUP_DEPTH; depth++) {
		look_at_group(cpu, group, line->wait.task, queued, now);
		if (!entity)
			return all->key != 0;
		group = BPF_CORE_READ(entity, cfs_rq);
		entity = BPF_CORE_READ(entity, parent);
	}
	if (!all->key && may_be_held_from_above((struct cfs_rq *)line->wait.group)) {
		all->start = queued;
		all->end = now;
		all->key = OWNER_LOST;
	}
	return all->key != 0;
}

/*
 * Goes on to the throttling before the one that was found, and returns whether the wait reaches it.
 * If that one is forgotten, or `is_last`, it finds all the rest of the wait, with an unknown cause.
 */
__noinline int find_earlier_throttling(__u32 cpu, __u64 queued, __u32 is_last)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct past_throttling *past;

	if (!all || all->start <= queued)
		return false;
	/* The first link can lead to the one that was found. */
	if (all->older.end > all->start && all->newest - all->older.number < PAST_THROTTLINGS)
		all->older = past_throttling(all, all->older.number)->older;
	if (all->older.end <= queued)
		return false;
	past = past_throttling(all, all->older.number);
	all->end = smaller(all->older.end, all->start);
	if (is_last || all->newest - all->older.number >= PAST_THROTTLINGS) {
		all->start = queued;
		all->key = OWNER_LOST;
		return true;
	}
	all->start = past->start > queued ? smaller(past->start, all->end) : queued;
	all->older = past->older;
	return true;
}
