/*
 * Times softirqs. One that follows a hard interrupt is foreign to the running task. One that
 * receives packets without that is delivering what the task has just sent, as over loopback.
 */
#pragma once

#include "interrupts.bpf.h"

enum { ROOT_CGROUP_ID = 1, NET_RX_VECTOR = 3 };

/* A softirq that follows a hard interrupt, or another that did, begins within this time. */
enum { FOLLOWS_NS = 100000 };

/* While a task's own deliveries are short and this frequent, it skips up to so many at a time. */
enum { FREQUENT_DELIVERY_NS = 100000, MOST_SKIPPED = 30 };

/* Packets are worth naming once they take a hundredth of a CPU from others. */
enum { PACKET_WINDOW_NS = 100000000, NOTABLE_PACKET_NS = PACKET_WINDOW_NS / 100 };

/* When they last did. User space sets the other while the hooks of packets.bpf.h are attached. */
__u64 notable_packets_ns;
__u32 names_packets;

/* Its time is its own, and others wait for it as for any task. */
static __always_inline bool is_ksoftirqd(const struct cpu_state *state)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	__u64 wanted;

	if (state->owner != ROOT_CGROUP_ID && state->task == (__u64)task)
		return false;
	__builtin_memcpy(&wanted, "ksoftirq", sizeof(wanted));
	return probe_word(&task->comm) == wanted && BPF_CORE_READ(task, flags) & PF_KTHREAD;
}

/* A pass over the pending softirqs goes through their vectors in order. */
static __always_inline bool follows_interrupt(const struct interruption *irq, __u32 vector)
{
	return irq->next_vector <= vector && irq->since - irq->ended < FOLLOWS_NS;
}

/* Under PREEMPT_RT a softirq is a thread's work, and can be preempted. */
HOOK("raw_tp", cgperf_softirq_entry)
{
	__u32 cpu = bpf_get_smp_processor_id(), vector = args[0];
	struct interruption *irq = interruption_of(cpu);
	struct cpu_state *state;

	if (!irq || !locks_disable_interrupts())
		return 0;
	irq->softirq = 1 + vector;
	irq->sender = irq->packet = 0;
	if (vector == NET_RX_VECTOR && irq->next_vector > vector && irq->to_skip) {
		irq->to_skip--;
		irq->skipped++;
		return 0;
	}
	state = active_state(cpu);
	if (!state || is_ksoftirqd(state))
		return 0;
	start_timing(irq);
	irq->is_foreign = follows_interrupt(irq, vector) || state->owner == OWNER_IDLE;
	irq->next_vector = irq->is_foreign ? vector + 1 : NO_VECTOR;
	return 0;
}

static __always_inline void note_foreign_packets(struct interruption *irq, __u64 ns)
{
	irq->to_skip = 0;
	if (irq->ended - irq->window_start > PACKET_WINDOW_NS) {
		irq->window_start = irq->ended;
		irq->window_ns = 0;
	}
	irq->window_ns += ns;
	if (irq->window_ns < NOTABLE_PACKET_NS || irq->window_ns - ns >= NOTABLE_PACKET_NS)
		return;
	notable_packets_ns = irq->ended;
	if (!names_packets)
		wake_reader(WAKE_PACKETS, 0);
}

/* A delivery that is timed stands for those that were skipped, which were of about its length. */
static __always_inline void end_own_delivery(struct interruption *irq, __u32 cpu, __u64 owner)
{
	__u64 began = irq->since, skipped = irq->skipped;

	irq->traffic = is_cgroup_id(owner) ? owner : 0;
	irq->skipped = 0;
	charge_interrupt(cpu, skipped);
	if (irq->ended - began < SHORT_DELIVERY_NS &&
	    began - irq->last_delivery < (skipped + 1) * FREQUENT_DELIVERY_NS)
		irq->to_skip = bpf_get_prandom_u32() % (MOST_SKIPPED + 1);
	irq->last_delivery = began;
}

static __always_inline void end_softirq(struct interruption *irq, __u32 cpu)
{
	struct cpu_state *state = active_state(cpu);
	bool is_receiving = irq->softirq == 1 + NET_RX_VECTOR;
	__u64 began = irq->since, owner = state ? running_owner(state) : 0;

	if (is_receiving && !irq->is_foreign && (!irq->packet || irq->traffic == owner)) {
		end_own_delivery(irq, cpu, owner);
		return;
	}
	charge_interrupt(cpu, 0);
	if (is_receiving)
		note_foreign_packets(irq, irq->ended - began);
}

HOOK("raw_tp", cgperf_softirq_exit)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct interruption *irq = interruption_of(cpu);

	if (!irq)
		return 0;
	if (irq->since)
		end_softirq(irq, cpu);
	irq->since = irq->softirq = 0;
	return 0;
}
