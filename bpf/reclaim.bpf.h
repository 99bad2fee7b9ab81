/* Time in direct reclaim, OOM kills, and whose limit was behind each and behind a wait for memory.
 */
#pragma once

#include "holders.bpf.h"
#include "hook_time.bpf.h"
#include "interrupts.bpf.h"
#include "memory.h"
#include "notes.bpf.h"
#include "steal.bpf.h"

enum { RECLAIM_DUES = 4, OOM_SIGNAL = 9, SENT_BY_KERNEL = 1 };

/* A limit that was reclaimed for so lately is still at work, whatever the host is doing. */
#define AT_WORK_NS 1000000000ULL

/* For so long, missing pages are still those that a limit evicted before it was lifted. */
#define AFTERMATH_NS (600 * AT_WORK_NS)

/* No limit is the largest number of pages that have a size in bytes. */
#define UNLIMITED_PAGES (1ULL << 46)

/*
 * The reclaim hooks can be preempted, so they leave the table alone: the next switch or flush pays
 * what is due. Hooks raise only `ns`, and those only `paid`.
 */
struct reclaiming {
	__u64 key, since; /* of the running task's reclaim; `since` is 0 if it is in none */
	__u64 has_dues, lost_dues;
	struct reclaim_due {
		__u64 key, ns, paid;
	} dues[RECLAIM_DUES];
};

/* User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct reclaiming));
} reclaimings SEC(".maps");

/* When the host last reclaimed. The note on a memory controller is the same for its limit. */
__u64 shortage_ns;

static __always_inline struct reclaiming *reclaiming_of(__u32 cpu)
{
	return wants(REASONS_RECLAIM) ? bpf_map_lookup_elem(&reclaimings, &cpu) : 0;
}

static __always_inline bool has_memory_controller(void)
{
	return bpf_core_field_exists(((struct mem_cgroup *)0)->memory);
}

/* NULL unless the task is in reclaim. */
static __always_inline struct scan_control *scan_of(struct task_struct *task)
{
	__u64 state = (__u64)BPF_CORE_READ(task, reclaim_state);
	__u64 offset = bpf_core_field_offset(((struct scan_control *)0)->reclaim_state);

	return state ? (struct scan_control *)(state - offset) : 0;
}

/* 0 unless the task is in reclaim against its will, as kswapd and writers of memory.reclaim are
 * not. */
__noinline __u64 reclaim_key(__u64 address)
{
	struct task_struct *task = (struct task_struct *)address;
	struct scan_control *scan = scan_of(task);
	__u64 target;

	if (!scan || BPF_CORE_READ(task, flags) & PF_KSWAPD ||
	    (bpf_core_field_exists(scan->proactive) &&
	     BPF_CORE_READ_BITFIELD_PROBED(scan, proactive)))
		return 0;
	target = (__u64)BPF_CORE_READ(scan, target_mem_cgroup);
	return target ? KEY_OF(REASON_RECLAIM_LIMIT, id_of_holder(target, address))
		      : KEY_OF(REASON_RECLAIM_HOST, 0);
}

/* A clock that stands still while interrupts or the hypervisor have the CPU. */
__noinline __u64 own_clock(__u32 cpu)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct interruption *irq = interruption_of(cpu);

	return bpf_ktime_get_ns() - (irq ? irq->total_ns : 0) - probe_stolen(task);
}

static __always_inline void start_reclaim(struct reclaiming *own, __u32 cpu, __u64 key)
{
	own->key = key;
	own->since = key ? own_clock(cpu) : 0;
}

/* Stops timing, and returns how long it has been. */
static __always_inline __u64 stop_reclaim(struct reclaiming *own, __u32 cpu)
{
	__u64 now = own->since ? own_clock(cpu) : 0, since = own->since;

	own->since = 0;
	return since && (__s64)(now - since) > 0 ? now - since : 0;
}

static __always_inline void note_reclaim(__u64 task, __u64 key)
{
	struct scan_control *scan = scan_of((struct task_struct *)task);
	struct cgroup_subsys_state *target = (void *)BPF_CORE_READ(scan, target_mem_cgroup);

	remember(TASK_RECLAIM, task, key);
	if (target)
		remember(LIMIT_RECLAIMED, BPF_CORE_READ(target, serial_nr), bpf_ktime_get_ns());
	else
		shortage_ns = bpf_ktime_get_ns();
}

HOOK("raw_tp", cgperf_reclaim_begin)
{
	__u64 task = bpf_get_current_task(), key = reclaim_key(task);
	__u32 cpu = bpf_get_smp_processor_id();
	struct reclaiming *own = reclaiming_of(cpu);

	if (key)
		note_reclaim(task, key);
	if (own)
		start_reclaim(own, cpu, key);
	return 0;
}

HOOK("raw_tp", cgperf_shortage)
{
	shortage_ns = bpf_ktime_get_ns();
	return 0;
}

static __always_inline void make_due(struct reclaiming *own, __u64 ns)
{
#pragma unroll
	for (int i = 0; i < RECLAIM_DUES; i++) {
		struct reclaim_due *due = &own->dues[i];

		if (due->key != own->key && due->ns != due->paid)
			continue;
		due->key = own->key;
		in_order();
		due->ns += ns;
		in_order();
		own->has_dues = true;
		return;
	}
	own->has_dues = own->lost_dues = true;
}

HOOK("raw_tp", cgperf_reclaim_end)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct reclaiming *own = reclaiming_of(cpu);

	if (own && own->since)
		make_due(own, stop_reclaim(own, cpu));
	return 0;
}

/* Charges the CPU's owner, and goes on timing if the task that is to run is in reclaim. */
__noinline int pay_reclaim(__u32 cpu, __u64 victim, __u64 task)
{
	struct reclaiming *own = reclaiming_of(cpu);
	__u64 ns;

	if (!own)
		return 0;
	ns = stop_reclaim(own, cpu);
	add_share(cpu, victim, own->key, ns, ns);
#pragma unroll
	for (int i = 0; i < RECLAIM_DUES; i++) {
		ns = own->dues[i].ns - own->dues[i].paid;
		own->dues[i].paid += ns;
		add_share(cpu, victim, own->dues[i].key, ns, 0);
	}
	if (own->lost_dues)
		note_missed(cpu, REASONS_RECLAIM);
	own->has_dues = own->lost_dues = false;
	if (task)
		start_reclaim(own, cpu, reclaim_key(task));
	return 0;
}

/* At a switch, while `state` still has the owner that is leaving. */
static __always_inline void switch_reclaim(const struct cpu_state *state, __u32 cpu,
					   struct task_struct *next)
{
	struct reclaiming *own = reclaiming_of(cpu);

	if (own && (own->since || own->has_dues || next->reclaim_state))
		pay_reclaim(cpu, victim_of(state), next->reclaim_state ? as_number(next) : 0);
}

/* At a flush. The task has its reclaim_state a moment before the hooks begin, and after they end.
 */
static __always_inline void flush_reclaim(const struct cpu_state *state, __u32 cpu, __u64 task)
{
	struct reclaiming *own = reclaiming_of(cpu);

	if (own && (own->since || own->has_dues))
		pay_reclaim(cpu, victim_of(state), own->since ? task : 0);
}

/* When it last reclaimed for its limit: always if it is over memory.high, and 1 if that was unseen.
 */
__noinline __u64 last_reclaim(__u64 address)
{
	struct mem_cgroup *controller = (struct mem_cgroup *)address;
	__u64 high, when;

	if (!has_memory_controller())
		return 0;
	high = BPF_CORE_READ(controller, memory.high);
	if ((__u64)BPF_CORE_READ(controller, memory.usage.counter) > high && high)
		return ~0ULL;
	when = recall(LIMIT_RECLAIMED,
		      BPF_CORE_READ((struct cgroup_subsys_state *)address, serial_nr));
	if (smaller(high ?: ~0ULL, BPF_CORE_READ(controller, memory.max)) < UNLIMITED_PAGES)
		return when ?: 1;
	return when && when + AFTERMATH_NS > bpf_ktime_get_ns() ? when : 0;
}

/*
 * The controller whose limit is why the task lacks a page, or 0 for the host: one that is over its
 * memory.high, or else whichever reclaimed last. If none has been seen to, the nearest with a
 * limit.
 */
static __always_inline __u64 holder_of_memory(struct task_struct *task)
{
	struct cgroup_subsys_state *controller = controller_of(task, memory_cgrp_id);
	__u64 holder = 0, latest = smaller(shortage_ns, bpf_ktime_get_ns() - AT_WORK_NS);

#pragma nounroll
	for (int depth = 0; controller && depth < MAX_CGROUP_DEPTH; depth++) {
		__u64 when = last_reclaim((__u64)controller);

		if (when > latest) {
			latest = when;
			holder = (__u64)controller;
		}
		controller = BPF_CORE_READ(controller, parent);
	}
	return holder;
}

/* As a task begins to wait for memory. */
__noinline __u64 memory_key(__u64 address)
{
	__u64 key = reclaim_key(address), holder;

	if (key)
		return reason_of_key(key) == REASON_RECLAIM_HOST
			       ? KEY_OF(REASON_MEMORY_HOST, 0)
			       : KEY_OF(REASON_MEMORY_LIMIT, key & KEY_CGROUP_MASK);
	holder = holder_of_memory((struct task_struct *)address);
	return holder ? KEY_OF(REASON_MEMORY_LIMIT, id_of_holder(holder, address))
		      : KEY_OF(REASON_MEMORY_HOST, 0);
}

HOOK("raw_tp", cgperf_signal)
{
	struct interruption *irq;

	if ((int)args[0] == OOM_SIGNAL && args[1] == SENT_BY_KERNEL &&
	    (irq = interruption_of(bpf_get_smp_processor_id())))
		irq->killed = args[2];
	return 0;
}

/*
 * A task that was dying anyway is marked too, but is sent no signal. The argument is the task, or
 * its id in older kernels. The killer has just reclaimed in vain, for the limit or for the host.
 */
HOOK("raw_tp", cgperf_oom_victim)
{
	__u64 key = recall(TASK_RECLAIM, bpf_get_current_task());
	__u32 cpu = bpf_get_smp_processor_id();
	struct interruption *irq = interruption_of(cpu);
	struct task_struct *victim = irq ? (struct task_struct *)irq->killed : 0;

	if (!victim || (args[0] != (__u64)victim && args[0] != (__u64)BPF_CORE_READ(victim, pid)))
		return 0;
	irq->killed = 0;
	key = reason_of_key(key) == REASON_RECLAIM_LIMIT
		      ? KEY_OF(REASON_OOM_LIMIT, key & KEY_CGROUP_MASK)
		      : KEY_OF(REASON_OOM_HOST, 0);
	/* No code that has the table can be interrupted by this. */
	take_table(irq);
	add_share(cpu, probe_victim(cpu, victim), key, 1, 0);
	give_table_back(irq);
	return 0;
}
