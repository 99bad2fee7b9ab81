/*
 * When a CPU limit held a group's tasks back on one CPU, and whose limit it was.
 *
 * The kernel traces neither end of a throttling. It begins at a switch away from one of the group's
 * tasks, which is seen, or as a task wakes in the empty group, and then no wait began earlier. It
 * nearly always ends as the limit's period begins anew, which the period's timer tells. That one
 * took place at all shows in the group's total of throttled time.
 */
#pragma once

#include "timeline.bpf.h"

enum { THROTTLING_BITS = 9, MAX_GROUP_DEPTH = 16, MAX_CGROUP_DEPTH = 32 };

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
	__u64 group; /* its struct cfs_rq */
	__u64 total; /* the kernel's, when this was last brought up to date */
	__u64 start; /* 0 if it was not seen */
	__u64 end;
	__u32 lasting;		     /* it has begun, and its end is not yet known */
	__u32 uncertain;	     /* there was nothing to compare the total with */
	struct throttling_link past; /* the latest that has ended, which may be this one */
};

/* A task that left the CPU throttled. From Linux 6.18 it is on no list of the run queue. */
struct throttled_task {
	__u64 task, since;
};

struct cpu_throttling {
	struct throttling groups[1 << THROTTLING_BITS];
	struct throttled_task tasks[1 << THROTTLING_BITS];
	struct past_throttling past[PAST_THROTTLINGS]; /* a ring, by number */
	__u64 newest;

	/* What find_throttling() or find_earlier_throttling() found. */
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

/* From Linux 6.18 a task stays in a throttled group until it returns to user mode. */
static __always_inline bool throttles_each_task(void)
{
	return bpf_core_field_exists(((struct task_struct *)0)->throttled);
}

static __always_inline struct cpu_throttling *throttling_of(__u32 cpu)
{
	return measures_waits() && has_limits() ? bpf_map_lookup_elem(&throttlings, &cpu) : 0;
}

static __always_inline __u64 slot_of_address(__u64 address)
{
	__u64 slot = address * 0x9e3779b97f4a7c15ULL >> (64 - THROTTLING_BITS);

	opaque(slot);
	return slot % (1 << THROTTLING_BITS);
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
#define load_field(from, field) ((from)->field)

static __always_inline __u64 probe_total(struct cfs_rq *group)
{
	return throttled_total(group, BPF_CORE_READ);
}

static __always_inline void begin_throttling(struct throttling *last, struct cfs_rq *group,
					     __u64 start)
{
	if (last->group != (__u64)group)
		last->past = (struct throttling_link){ 0 };
	last->group = (__u64)group;
	last->total = probe_total(group);
	last->start = start;
	last->end = last->uncertain = 0;
	last->lasting = 1;
}

static __always_inline struct past_throttling *past_throttling(struct cpu_throttling *all,
							       __u64 number)
{
	opaque(number);
	return &all->past[number % PAST_THROTTLINGS];
}

/* As a throttled task leaves the CPU. The kernel forgets when a throttling began once it ends. */
__noinline int note_throttled(__u32 cpu, __u64 task, __u64 now)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct sched_entity *entity;

	if (!all)
		return 0;
	all->tasks[slot_of_address(task)] = (struct throttled_task){ task, now };
	entity = &((struct task_struct *)task)->se;
#pragma nounroll
	for (int depth = 0; entity && depth < MAX_GROUP_DEPTH; depth++) {
		struct cfs_rq *group = BPF_CORE_READ(entity, cfs_rq);
		struct throttling *last = &all->groups[slot_of_address((__u64)group)];
		__u64 start = BPF_CORE_READ(group, throttled_clock);

		if (BPF_CORE_READ_BITFIELD_PROBED(group, throttled) && start)
			begin_throttling(last, group, start);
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

/*
 * Brings the record up to date for a task that has waited from `queued` until `now`. Run time that
 * another CPU gives back can end a throttling before its period does.
 */
static __always_inline void end_throttling(struct cpu_throttling *all, struct throttling *last,
					   struct cfs_rq *group, __u64 period, __u64 queued,
					   __u64 now)
{
	__u64 total = probe_total(group), grown = total - last->total, from;

	if (last->group != (__u64)group) {
		*last = (struct throttling){ (__u64)group, total, .end = total ? period : 0,
					     .uncertain = 1 };
		return;
	}
	if (!last->lasting && !grown)
		return;
	if (!last->lasting)
		last->start = 0;
	from = last->start ?: queued;
	last->end = period > from ? period : now;
	if (has_exact_total(group) && grown) {
		if (last->start || period <= from)
			last->end = smaller(from + grown, now);
		else
			last->start = period - smaller(grown, period);
	} else if (last->start && last->start + grown > last->end) {
		/* The timer was late. */
		last->end = smaller(last->start + grown, now);
	}
	last->total = total;
	last->lasting = last->uncertain = 0;
	*past_throttling(all, ++all->newest) = (struct past_throttling){ last->start, last->past };
	last->past = (struct throttling_link){ all->newest, last->end };
}

/*
 * The cgroup of a limit. The cpu controller may be in another hierarchy than the one that is
 * counted, and then it is the task's cgroup or ancestor of the same name, if there is one.
 */
__noinline __u64 key_of_limit(__u64 group, __u64 task)
{
	struct cgroup *limit, *cgroup;
	__u32 name;

	if (!has_limits())
		return 0;
	limit = BPF_CORE_READ((struct cfs_rq *)group, tg, css.cgroup);
	if (BPF_CORE_READ(limit, root, hierarchy_id) == hierarchy)
		return KEY_THROTTLED | BPF_CORE_READ(limit, kn, id);
	name = BPF_CORE_READ(limit, kn, hash);
	cgroup = probe_cgroup((struct task_struct *)task);
#pragma nounroll
	for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
		if (BPF_CORE_READ(cgroup, kn, hash) == name)
			return KEY_THROTTLED | BPF_CORE_READ(cgroup, kn, id);
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return KEY_THROTTLED;
}

/*
 * Takes this group's throttling if it covers more of the wait than the one found so far. A group's
 * total grows while an ancestor is throttled too, so one that was not seen yields to any ancestor.
 */
__noinline int consider_group(__u32 cpu, __u64 address, __u64 task, __u64 queued, __u64 now)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct cfs_rq *group = (struct cfs_rq *)address;
	struct timeline *line = timeline_of(cpu);
	struct throttling *last;
	__u64 start = 0, end = now;
	bool is_lasting = false, uncertain = false;

	if (!all || !line || !BPF_CORE_READ(group, runtime_enabled))
		return 0;
	last = &all->groups[slot_of_address(address)];
	if (!BPF_CORE_READ_BITFIELD_PROBED(group, throttled)) {
		end_throttling(all, last, group, smaller(period_start(group, line), now), queued,
			       now);
	} else {
		start = BPF_CORE_READ(group, throttled_clock);
		/* From Linux 6.18 its clock starts only once a task has been stopped. */
		is_lasting = start || !throttles_each_task();
	}
	if (!is_lasting && last->group != address)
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
	if (last->group != address)
		all->older.end = 0;
	all->key = uncertain ? OWNER_LOST : key_of_limit(address, task);
	return 0;
}

/* Finds the last part of a task's wait for which it was throttled. Returns whether there is one. */
__noinline int find_throttling(__u32 cpu, __u64 task, __u64 queued, __u64 now)
{
	struct cpu_throttling *all = throttling_of(cpu);
	struct sched_entity *entity;

	if (!all)
		return 0;
	all->start = all->end = all->key = all->seen = 0;
	entity = &((struct task_struct *)task)->se;
#pragma nounroll
	for (int depth = 0; entity && depth < MAX_GROUP_DEPTH; depth++) {
		consider_group(cpu, (__u64)BPF_CORE_READ(entity, cfs_rq), task, queued, now);
		entity = BPF_CORE_READ(entity, parent);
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
