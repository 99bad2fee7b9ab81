/*
 * Names whose packets a softirq works for: the sender of a local one, and the receiver of any
 * other. These hooks run for each packet, so they are attached only while packets interrupt
 * somebody.
 */
#pragma once

#include "notes.bpf.h"
#include "softirqs.bpf.h"

/* A packet enters loopback, veth or tun. One that another packet set off is that one's sender's. */
HOOK("raw_tp", cgperf_packet_out)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct interruption *irq = interruption_of(cpu);
	struct cpu_state *state = active_state(cpu);

	if (irq && state)
		remember(PACKET_SENDER, args[0],
			 irq->softirq || irq->hard_depth ? irq->sender : running_owner(state));
	return 0;
}

/* A bridge receives a packet twice. After that, its address may be that of one from a NIC. */
HOOK("raw_tp", cgperf_packet_in)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct interruption *irq = interruption_of(cpu);
	__u64 sender;

	if (!irq || irq->softirq != 1 + NET_RX_VECTOR)
		return 0;
	sender = recall(PACKET_SENDER, args[0]);
	if (sender)
		remember(PACKET_SENDER, args[0], 0);
	if (sender || irq->packet != args[0])
		irq->sender = sender;
	irq->packet = args[0];
	note_traffic(irq, cpu, sender);
	return 0;
}

static __always_inline int note_receiver(__u64 socket)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct interruption *irq = interruption_of(cpu);

	if (irq && irq->since && irq->packet && !irq->sender)
		note_traffic(irq, cpu, cgroup_of_socket(socket));
	return 0;
}

HOOK("raw_tp", cgperf_delivery)
{
	return note_receiver(args[0]);
}

HOOK("raw_tp", cgperf_overflow)
{
	return note_receiver(args[1]);
}
