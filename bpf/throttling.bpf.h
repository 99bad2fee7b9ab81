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

/* The latest throttling of one limited group on one CPU. */
struct throttling {
	__u64 group; /* its struct cfs_rq */
	__u64 total; /* the kernel's, when this was last brought up to date */
	__u64 start; /* 0 if it was not seen */
	__u64 end;
	__u32 lasting;	 /* it has begun, and its end is not yet known */
	__u32 uncertain; /* there was nothing to compare the total with */
};

/* A task that left the CPU throttled. From Linux 6.18 it is on no list of the run queue. */
struct throttled_task {
	__u64 task, since;
};

struct cpu_throttling {
	struct throttling groups[1 << THROTTLING_BITS];
	struct throttled_task tasks[1 << THROTTLING_BITS];

	/* What find_throttling() found. */
	__u64 start, end, key, seen;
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
			*last = (struct throttling){ (__u64)group, probe_total(group), start,
						     .lasting = 1 };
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
static __always_inline void end_throttling(struct throttling *last, struct cfs_rq *group,
					   __u64 period, __u64 queued, __u64 now)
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
	struct throttling *last, found;

	if (!all || !line || !BPF_CORE_READ(group, runtime_enabled))
		return 0;
	last = &all->groups[slot_of_address(address)];
	if (BPF_CORE_READ_BITFIELD_PROBED(group, throttled)) {
		if (throttles_each_task() && !BPF_CORE_READ((struct task_struct *)task, throttled))
			return 0;
		found = (struct throttling){ .start = BPF_CORE_READ(group, throttled_clock),
					     .end = now };
	} else {
		end_throttling(last, group, smaller(period_start(group, line), now), queued, now);
		found = *last;
	}
	queued = found.start > queued ? found.start : queued;
	now = smaller(found.end, now);
	if (queued >= now || (all->seen && now - queued < all->end - all->start) ||
	    (found.uncertain && all->key))
		return 0;
	all->start = queued;
	all->end = now;
	all->seen = found.start;
	all->key = found.uncertain ? OWNER_LOST : key_of_limit(address, task);
	return 0;
}

/* Finds the part of a task's wait for which it was throttled. Returns whether there is one. */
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
