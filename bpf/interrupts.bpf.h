/* Times interrupts for the cgroup that had the CPU, by whose traffic they served. */
#pragma once

#include "hook_time.bpf.h"
#include "tasks.bpf.h"
#include "wait_rows.bpf.h"

/* Only softirqs that are shorter than this are sampled. */
enum { SHORT_DELIVERY_NS = 20000 };

enum { NO_VECTOR = 32, PF_KSWAPD = 0x20000, PF_KTHREAD = 0x200000 };

struct interruption {
	__u64 since;   /* the start of the time that is not yet charged; 0 if none is timed */
	__u64 traffic; /* whose that time is, or 0 */
	__u64 ended;   /* when time was last charged */
	__u64 total_ns;
	__u64 owed_ns, owed_victim; /* time that found the table taken */
	__u8 has_table;		    /* see take_table() */
	__u8 hard_depth;
	__u8 is_hard; /* `since` is a hard interrupt's; one within a softirq is a part of that */

	/* For softirqs.bpf.h. */
	__u8 softirq;	  /* 1 + the vector that is running, or 0 */
	__u8 next_vector; /* the lowest that can follow from the last hard interrupt */
	__u8 is_foreign;
	__u8 to_skip, skipped;
	__u64 last_delivery;
	__u64 window_start, window_ns;

	__u64 packet, sender; /* that is being received; the sender is 0 for another host */
	__u64 killed;	      /* the task to which the kernel last sent SIGKILL from this CPU */

	/* For note_preemption(). With these it fills a pair of cache lines. */
	__u64 preempted;    /* on the run queue's clock; 0 if no switch is due */
	__u64 clock_offset; /* that clock less the monotonic one; 0 if the interrupt is not timed */
	__u64 own_rest_ns; /* how long the last timed delivery of a task's own went on after that */
};

/* User space sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct interruption));
} interruptions SEC(".maps");

static __always_inline struct interruption *interruption_of(__u32 cpu)
{
	return wants(REASON_BIT(REASON_IRQ) | REASONS_OOM)
		       ? bpf_map_lookup_elem(&interruptions, &cpu)
		       : 0;
}

/* For take_table(). NULL if no hook adds to the tables from an interrupt. */
static __always_inline struct interruption *guard_of_tables(__u32 cpu)
{
	return layout.ns_per_cost ? bpf_map_lookup_elem(&interruptions, &cpu)
				  : interruption_of(cpu);
}

/*
 * Code that adds to a CPU's table with interrupts on takes it first. It cannot be preempted, so the
 * table is given back as soon as whatever finds it taken has returned.
 */
static __always_inline bool take_table(struct interruption *irq)
{
	if (irq->has_table)
		return false;
	irq->has_table = true;
	in_order();
	return true;
}

static __always_inline void give_table_back(struct interruption *irq)
{
	in_order();
	irq->has_table = false;
}

static __always_inline __u64 running_owner(const struct cpu_state *state)
{
	__u64 task = bpf_get_current_task();

	return state->task == task ? state->owner : probe_owner_of((struct task_struct *)task);
}

static __always_inline __u64 running_victim(const struct cpu_state *state)
{
	return has_task_key(state) && state->task == bpf_get_current_task() ? victim_of(state)
									    : running_owner(state);
}

static __always_inline bool is_cgroup_id(__u64 owner)
{
	return owner && owner <= KEY_CGROUP_MASK;
}

/* Charges the time so far, and as much again for each of some others that were not timed. */
__noinline int charge_interrupt(__u32 cpu, __u64 others)
{
	struct interruption *irq = interruption_of(cpu);
	struct cpu_state *state = active_state(cpu);
	__u64 now, ns;
	bool has_table;

	if (!irq || !state)
		return 0;
	has_table = take_table(irq);
	now = bpf_ktime_get_ns();
	ns = now - irq->since;
	ns += others * smaller(ns, SHORT_DELIVERY_NS);
	irq->since = irq->ended = now;
	irq->total_ns += ns;
	if (!has_table) {
		irq->owed_ns += ns;
		irq->owed_victim = running_victim(state);
		return 0;
	}
	if (irq->owed_ns) {
		add_share(cpu, irq->owed_victim, KEY_OF(REASON_IRQ, 0), irq->owed_ns, 0);
		irq->owed_ns = 0;
	}
	add_share(cpu, running_victim(state), KEY_OF(REASON_IRQ, irq->traffic), ns,
		  others ? 0 : ns);
	give_table_back(irq);
	return 0;
}

/* From here on the interrupt, if one is running, works for this owner. Until the first, it did too.
 */
static __always_inline void note_traffic(struct interruption *irq, __u32 cpu, __u64 owner)
{
	if (!irq->since || irq->traffic == owner || !is_cgroup_id(owner) || irq->has_table)
		return;
	if (irq->traffic)
		charge_interrupt(cpu, 0);
	irq->traffic = owner;
}

static __always_inline void start_timing(struct interruption *irq)
{
	irq->since = bpf_ktime_get_ns();
	in_order();
	irq->traffic = 0;
}

/*
 * The kernel dates a preemption from the wake-up that asks for it, but the running task keeps the
 * CPU until the interrupt ends. That rest is irq-time, and must not be its wait as well.
 */
static __always_inline void note_preemption(const struct rq *rq)
{
	enum { SKIPS_CLOCK_UPDATE = 1 };
	struct interruption *irq;

	if (!wants(REASON_BIT(REASON_IRQ)) || !(rq->clock_update_flags & SKIPS_CLOCK_UPDATE) ||
	    !rq->curr->pid || !(irq = interruption_of(rq->cpu)) ||
	    !(irq->since || (irq->softirq && irq->skipped)))
		return;
	irq->clock_offset = irq->since ? rq->clock - bpf_ktime_get_ns() : 0;
	irq->preempted = rq->clock;
}

/* At a switch: how much of the time since `clock`, the run queue's, went to such an interrupt. */
static __always_inline __u64 rest_of_interrupt(__u32 cpu, __u64 clock)
{
	enum { LATEST_SWITCH_NS = 10000000 };
	struct interruption *irq = wants(REASON_BIT(REASON_IRQ)) ? interruption_of(cpu) : 0;
	__u64 waited, rest;

	if (!irq || !irq->preempted)
		return 0;
	waited = clock - irq->preempted;
	irq->preempted = 0;
	if (!irq->clock_offset)
		return waited ? 0 : irq->own_rest_ns;
	rest = waited < LATEST_SWITCH_NS ? larger(irq->ended + irq->clock_offset, clock) - clock
					 : 0;
	if (irq->next_vector == NO_VECTOR && rest < SHORT_DELIVERY_NS)
		irq->own_rest_ns = rest;
	return rest;
}

HOOK("raw_tp", cgperf_irq_entry)
{
	struct interruption *irq = interruption_of(bpf_get_smp_processor_id());

	if (irq && !irq->hard_depth++ && !irq->since) {
		irq->is_hard = true;
		start_timing(irq);
	}
	return 0;
}

HOOK("raw_tp", cgperf_irq_exit)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct interruption *irq = interruption_of(cpu);

	if (irq && irq->hard_depth && !--irq->hard_depth && irq->is_hard) {
		charge_interrupt(cpu, 0);
		irq->since = irq->is_hard = irq->next_vector = 0;
	}
	return 0;
}
