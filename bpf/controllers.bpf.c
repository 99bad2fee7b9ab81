// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads throttling, limits and memory use from the controllers' own structs: for a batch of cgroups
 * when user space asks, and for any cgroup as it is removed. Unlike a file, this sees a throttle
 * that has not ended, and what a cgroup did in its last moments.
 */
#include "controllers.h"
#include "memory.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "controller_reading.h"
#include "settings.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* A long loop is two, since the verifier goes through a global function only once. */
enum { STRIDE = 64, STRIDES = READING_MAX_CPUS / STRIDE, MAX_DEPTH = 64, ATTEMPTS = 3 };

/* The slot after the batch is the removal hook's. The kernel traces cgroups under one lock. */
enum { REMOVAL_SLOT = READING_BATCH, SLOTS };

const volatile __u64 page_bytes;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, REMOVAL_RING_BYTES);
} removals SEC(".maps");

/* Where one slot's reading stands. */
struct progress {
	__u64 now; /* on the run queues' clock */
	__u64 head, node, sum;
	__u64 unsettled;
};

struct controller_reading readings[SLOTS];
static struct progress progress[SLOTS];
struct removal_notice notice;
__u64 clock_offset; /* the run queues' clock less the monotonic one */
__u64 cpu_offsets[READING_MAX_CPUS];
__u32 queues_are_per_cpu;

/* User space takes these, and leaves 0. */
__u64 first_new_serial, first_new_io_id, io_removals, lost_removals, froze;

/* The barriers keep clang from using an index before it is checked. */
static __always_inline struct progress *progress_of(__u64 slot)
{
	if (slot >= SLOTS)
		return 0;
	barrier_var(slot);
	return &progress[slot];
}

static __always_inline struct controller_reading *reading_of(__u64 slot)
{
	if (slot >= SLOTS)
		return 0;
	barrier_var(slot);
	return &readings[slot];
}

static __always_inline __u64 time_since(__u64 start, __u64 now)
{
	return start && start < now ? now - start : 0;
}

static __always_inline bool has_limits(void)
{
	return bpf_core_field_exists(((struct cfs_bandwidth *)0)->quota);
}

static __always_inline bool has_local_time(void)
{
	return bpf_core_field_exists(((struct cfs_rq *)0)->throttled_clock_self_time);
}

/* Goes on along a limit's list of throttled queues. Returns whether there are more. */
__noinline int add_open_throttles(__u64 slot)
{
	struct progress *at = progress_of(slot);

	if (!at || !has_limits())
		return false;
#pragma nounroll
	for (int i = 0; i < STRIDE; i++) {
		struct cfs_rq *queue =
			(void *)(at->node -
				 bpf_core_field_offset(((struct cfs_rq *)0)->throttled_list));

		if (!at->node || at->node == at->head)
			return false;
		/* Its clock is only good while the flag is set. */
		at->unsettled |= !BPF_CORE_READ_BITFIELD_PROBED(queue, throttled);
		at->sum += time_since(BPF_CORE_READ(queue, throttled_clock), at->now);
		at->node = probe_word((void *)at->node);
	}
	return true;
}

/* Leaves in `sum` the time that a group was throttled by its own limit. It takes no lock. */
__noinline int sum_own_time(__u64 slot, __u64 address)
{
	struct task_group *group = (void *)address;
	struct progress *at = progress_of(slot);
	__u64 ended;

	if (!at || !has_limits())
		return 0;
	ended = at->sum = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
	at->head = (__u64)&group->cfs_bandwidth.throttled_cfs_rq;
	at->node = probe_word((void *)at->head);
#pragma nounroll
	for (int i = 0; i < STRIDES && at->node != at->head; i++)
		if (!add_open_throttles(slot))
			break;
	at->unsettled |= BPF_CORE_READ(group, cfs_bandwidth.throttled_time) != ended;
	return 0;
}

__noinline int add_local_time(__u64 slot, __u64 queues, __u64 cpu)
{
	struct progress *at = progress_of(slot);
	struct cfs_rq *queue;
	__u64 ended;

	barrier_var(cpu);
	if (!at || !has_local_time() || cpu >= READING_MAX_CPUS)
		return 0;
	if (queues_are_per_cpu && !cpu_offsets[cpu])
		return 0;
	queue = (void *)(queues_are_per_cpu ? queues + cpu_offsets[cpu]
					    : probe_word((void *)queues + cpu * sizeof(void *)));
	ended = BPF_CORE_READ(queue, throttled_clock_self_time);
	at->sum += ended + time_since(BPF_CORE_READ(queue, throttled_clock_self), at->now);
	at->unsettled |= BPF_CORE_READ(queue, throttled_clock_self_time) != ended;
	return 0;
}

__noinline int add_local_times(__u64 slot, __u64 queues, __u64 first)
{
#pragma nounroll
	for (int i = 0; i < STRIDE && first + i < cpu_limit; i++)
		add_local_time(slot, queues, first + i);
	return 0;
}

/* Returns whether it saw no throttle begin or end halfway. */
__noinline int read_throttling(__u64 slot, __u64 address)
{
	struct controller_reading *reading = reading_of(slot);
	struct task_group *group = (void *)address;
	struct progress *at = progress_of(slot);
	__u64 own, chain = 0, queues;

	if (!reading || !at || !has_limits())
		return true;
	at->now = bpf_ktime_get_ns() + clock_offset;
	at->unsettled = 0;
	sum_own_time(slot, address);
	own = at->sum;
#pragma nounroll
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		chain += at->sum;
		group = BPF_CORE_READ(group, parent);
		if (!group)
			break;
		sum_own_time(slot, (__u64)group);
	}
	at->sum = reading->cpu.local_ns;
	if (has_local_time() && chain != reading->cpu.chain_ns) {
		queues = (__u64)BPF_CORE_READ((struct task_group *)address, cfs_rq);
		at->sum = 0;
#pragma nounroll
		for (__u32 cpu = 0; cpu < READING_MAX_CPUS && cpu < cpu_limit; cpu += STRIDE)
			add_local_times(slot, queues, cpu);
	}
	if (at->unsettled)
		return false;
	reading->cpu.own_ns = own;
	reading->cpu.chain_ns = chain;
	reading->cpu.local_ns = at->sum;
	return true;
}

static __always_inline void read_cpu(__u64 slot, struct controller_reading *reading,
				     struct task_group *group)
{
	if (!has_limits())
		return;
	reading->flags |= READING_FOUND | (has_local_time() ? READING_HAS_LOCAL : 0);
	reading->cpu.quota_ns = BPF_CORE_READ(group, cfs_bandwidth.quota);
	reading->cpu.period_ns = BPF_CORE_READ(group, cfs_bandwidth.period);
	reading->cpu.periods = (__u32)BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);
	for (int i = 0; i < ATTEMPTS; i++)
		if (read_throttling(slot, (__u64)group))
			return;
	reading->flags |= READING_UNSETTLED;
}

/* Or 0 if that is not known. */
static __always_inline __u64 address_of_inactive(struct mem_cgroup *group)
{
	struct mem_cgroup___before_5_13 *oldest = (void *)group;
	struct mem_cgroup___before_6_1 *old = (void *)group;
	__u64 states;

	if (bpf_core_field_exists(group->vmstats))
		states = (__u64)BPF_CORE_READ(group, vmstats)->state;
	else if (bpf_core_field_exists(old->vmstats))
		states = (__u64)old->vmstats.state;
	else if (bpf_core_field_exists(oldest->vmstats))
		states = (__u64)oldest->vmstats;
	else
		return 0;
	return states + sizeof(long) * bpf_core_enum_value(enum node_stat_item, NR_INACTIVE_FILE);
}

/* Only a hint, since newer kernels number a memory cgroup's statistics by a table of their own. */
static __always_inline __u64 inactive_hint(struct mem_cgroup *group)
{
	__u64 address = address_of_inactive(group);
	__s64 pages = (__s64)probe_word((void *)address);

	if (!address)
		return READING_UNKNOWN;
	return pages < 0 ? 0 : pages * page_bytes;
}

static __always_inline void read_memory(struct controller_reading *reading,
					struct mem_cgroup *group)
{
	if (!bpf_core_field_exists(group->memory))
		return;
	reading->flags |= READING_FOUND;
	reading->memory.usage = BPF_CORE_READ(group, memory.usage.counter) * page_bytes;
	reading->memory.watermark = BPF_CORE_READ(group, memory.watermark) * page_bytes;
	reading->memory.limit = BPF_CORE_READ(group, memory.max) * page_bytes;
	reading->memory.high = BPF_CORE_READ(group, memory.high) * page_bytes;
	reading->memory.inactive_hint = inactive_hint(group);
}

#define css_of(cgroup, id)                                                                     \
	(bpf_core_enum_value_exists(enum cgroup_subsys_id, id)                                 \
		 ? probe_word((void *)(__u64)(cgroup)->subsys +                                \
			      sizeof(void *) * bpf_core_enum_value(enum cgroup_subsys_id, id)) \
		 : 0)

static __always_inline __u64 controller_in(struct cgroup *cgroup, __u32 controller)
{
	switch (controller) {
	case READ_CPU:
		return css_of(cgroup, cpu_cgrp_id);
	case READ_MEMORY:
		return css_of(cgroup, memory_cgrp_id);
	case READ_IO:
		return css_of(cgroup, io_cgrp_id);
	case READ_CPUSET:
		return css_of(cgroup, cpuset_cgrp_id);
	case READ_FREEZER:
		return css_of(cgroup, freezer_cgrp_id);
	default:
		return (__u64)&cgroup->self;
	}
}

/* The cgroup may have been freed since it was bound. It is then offline, or has another id. */
static __always_inline bool find_controller(struct controller_reading *reading, bool is_removal)
{
	struct cgroup *cgroup = (void *)reading->address;
	struct cgroup_subsys_state *css;

	reading->flags = reading->css = 0;
	if (!is_removal && (!(BPF_CORE_READ(cgroup, self.flags) & CSS_ONLINE) ||
			    BPF_CORE_READ(cgroup, kn, id) != reading->id)) {
		reading->address = 0;
		return false;
	}
	css = (void *)controller_in(cgroup, reading->controller);
	if (!css)
		return false;
	reading->css = (__u64)css;
	reading->serial = BPF_CORE_READ(css, serial_nr);
	reading->cpu = (struct cpu_reading){ 0 };
	reading->flags = BPF_CORE_READ(css, parent) ? 0 : READING_IS_ROOT;
	return true;
}

static __always_inline void read_settings(struct controller_reading *reading)
{
	reading->flags |= READING_FOUND;
	if (reading->controller == READ_IO)
		read_io_limits(reading->settings, (void *)reading->css);
	else if (reading->controller == READ_CPUSET)
		reading->settings[0] = cpus_of_cpuset(reading->css);
	else
		reading->settings[0] = is_frozen((void *)reading->address, (void *)reading->css);
}

/* A controller goes offline some time after its cgroup, and settings have no last reading. */
static __always_inline bool is_same_controller(const struct controller_reading *reading)
{
	struct cgroup_subsys_state *css = (void *)reading->css;
	struct cgroup *cgroup = (void *)reading->address;

	return css && BPF_CORE_READ(css, serial_nr) == reading->serial &&
	       BPF_CORE_READ(css, flags) & CSS_ONLINE &&
	       (reading->controller < READ_CONTROLLERS ||
		BPF_CORE_READ(cgroup, self.flags) & CSS_ONLINE);
}

/* The time goes on cache misses, so the way through the cgroup is taken only if it must be. */
__noinline int read_slot(__u64 slot)
{
	struct controller_reading *reading = reading_of(slot);

	if (!reading)
		return 0;
	reading->flags &= READING_IS_ROOT;
	if (!is_same_controller(reading) && !find_controller(reading, slot == REMOVAL_SLOT))
		return 0;
	if (reading->controller == READ_CPU)
		read_cpu(slot, reading, (void *)reading->css);
	else if (reading->controller == READ_MEMORY)
		read_memory(reading, (void *)reading->css);
	else
		read_settings(reading);
	return 0;
}

static __always_inline struct cfs_rq *own_queue(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	return bpf_core_field_exists(task->se.cfs_rq) ? BPF_CORE_READ(task, se.cfs_rq) : 0;
}

/* Loads what read_slot() will, but waits for none of it, so a batch's cache misses overlap. */
__noinline int prefetch_slot(__u64 slot)
{
	struct controller_reading *reading = reading_of(slot);
	struct cgroup_subsys_state *css = reading ? (void *)reading->css : 0;
	struct cgroup *cgroup = reading ? (void *)reading->address : 0;
	struct task_group *group = (void *)css;
	struct mem_cgroup *memory = (void *)css;

	if (!css)
		return 0;
	(void)BPF_CORE_READ(css, serial_nr);
	(void)BPF_CORE_READ(css, flags);
	if (reading->controller >= READ_CONTROLLERS)
		(void)BPF_CORE_READ(cgroup, self.flags);
	if (reading->controller == READ_CPU && has_limits()) {
		(void)BPF_CORE_READ(group, parent);
		(void)BPF_CORE_READ(group, cfs_bandwidth.quota);
		(void)BPF_CORE_READ(group, cfs_bandwidth.throttled_cfs_rq.next);
		(void)BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
	} else if (reading->controller == READ_MEMORY && bpf_core_field_exists(memory->memory)) {
		(void)BPF_CORE_READ(memory, memory.usage.counter);
		(void)BPF_CORE_READ(memory, memory.watermark);
		(void)BPF_CORE_READ(memory, memory.max);
		(void)probe_word((void *)address_of_inactive(memory));
	} else if (reading->controller == READ_IO && has_io_limits()) {
		(void)BPF_CORE_READ((struct blkcg *)css, blkg_list.first);
	}
	return 0;
}

/* Its argument is the number of slots. */
SEC("raw_tp")
int cgperf_read_controllers(__u64 *args)
{
	__u64 count = args[0];

#ifndef NO_CAST
#pragma nounroll
	for (__u64 slot = 0; slot < READING_BATCH && slot < count; slot++)
		prefetch_slot(slot);
#endif
#pragma nounroll
	for (__u64 slot = 0; slot < READING_BATCH && slot < count; slot++)
		read_slot(slot);
	return 0;
}

/* The caller has just brought its run queue's clock up to date. */
SEC("raw_tp")
int cgperf_set_clock(__u64 *args __attribute__((unused)))
{
	struct cfs_rq *queue = own_queue();

	if (has_limits())
		clock_offset = BPF_CORE_READ(queue, rq, clock) - bpf_ktime_get_ns();
	return 0;
}

/* Learns where a group's queue for this CPU lies. Returns whether each CPU must be asked. */
SEC("raw_tp")
int cgperf_find_queues(__u64 *args __attribute__((unused)))
{
	__u64 cpu = bpf_get_smp_processor_id(), queues;
	struct cfs_rq *queue = own_queue();

	barrier_var(cpu);
	if (!has_local_time() || cpu >= READING_MAX_CPUS)
		return false;
	queues = (__u64)BPF_CORE_READ(queue, tg, cfs_rq);
	cpu_offsets[cpu] = (__u64)queue - queues;
	queues_are_per_cpu = probe_word((void *)queues + cpu * sizeof(void *)) != (__u64)queue;
	return (int)queues_are_per_cpu;
}

/* Gives the first slot the cgroup whose directory the caller has open as this descriptor. */
SEC("raw_tp")
int cgperf_bind(__u64 *args)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u64 table = (__u64)BPF_CORE_READ(task, files, fdt, fd);
	struct file *file = (void *)probe_word((void *)table + args[0] * sizeof(void *));
	struct kernfs_node *node = BPF_CORE_READ(file, f_inode, i_private);

	readings[0].address = (__u64)BPF_CORE_READ(node, priv);
	readings[0].id = BPF_CORE_READ(node, id);
	return 0;
}

SEC("raw_tp/cgroup_mkdir")
int cgperf_note_mkdir(__u64 *args)
{
	struct cgroup *cgroup = (void *)args[0];

	if (!BPF_CORE_READ(cgroup, root, hierarchy_id))
		return 0;
	if (!first_new_serial)
		first_new_serial = BPF_CORE_READ(cgroup, self.serial_nr);
	if (!first_new_io_id && css_of(cgroup, io_cgrp_id))
		first_new_io_id = BPF_CORE_READ(cgroup, kn, id);
	return 0;
}

SEC("raw_tp/cgroup_freeze")
int cgperf_note_freeze(void *args __attribute__((unused)))
{
	froze = true;
	return 0;
}

SEC("raw_tp/cgroup_unfreeze")
int cgperf_note_thaw(void *args __attribute__((unused)))
{
	froze = true;
	return 0;
}

static __always_inline void send_last_reading(struct cgroup *cgroup, __u32 controller, __u64 size)
{
	/* User space reads the ring before each reading, so it is woken only to make room. */
	bool filling = bpf_ringbuf_query(&removals, BPF_RB_AVAIL_DATA) > REMOVAL_RING_BYTES / 4;

	readings[REMOVAL_SLOT] =
		(struct controller_reading){ (__u64)cgroup, BPF_CORE_READ(cgroup, kn, id),
					     .controller = controller };
	read_slot(REMOVAL_SLOT);
	notice.reading = readings[REMOVAL_SLOT];
	if (notice.reading.flags & READING_FOUND &&
	    bpf_ringbuf_output(&removals, &notice, size,
			       filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost_removals, 1);
}

/* The controllers are taken off the cgroup only after this, under the lock that is now held. */
SEC("raw_tp/cgroup_rmdir")
int cgperf_last_reading(__u64 *args)
{
	struct cgroup *cgroup = (void *)args[0];
	__u64 len = 1;

	notice.path[0] = '\0';
	if (BPF_CORE_READ(cgroup, root, hierarchy_id)) {
		if (css_of(cgroup, io_cgrp_id))
			__sync_fetch_and_add(&io_removals, 1);
		len = bpf_probe_read_kernel_str(notice.path, sizeof(notice.path), (void *)args[1]);
	}
	barrier_var(len);
	if (len > REMOVAL_PATH_BYTES)
		return 0;
	send_last_reading(cgroup, READ_CPU, sizeof(notice.reading) + len);
	send_last_reading(cgroup, READ_MEMORY, sizeof(notice.reading) + len);
	return 0;
}
