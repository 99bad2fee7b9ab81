/* Charges the time in which the hypervisor kept a CPU from running to the cgroup that had it. */
#pragma once

#include "tasks.bpf.h"

static __always_inline bool has_steal(void)
{
	return wants(REASON_BIT(REASON_STEAL)) && has_run_queue(0) &&
	       bpf_core_field_exists(((struct rq *)0)->prev_steal_time);
}

/* The first is as of the run queue's clock, where the kernel keeps it, and the second of the last
 * tick. */
#define stolen_from(rq, read)                                                                 \
	((bpf_core_field_exists((rq)->prev_steal_time_rq) ? read(rq, prev_steal_time_rq) : 0) \
		 ?: read(rq, prev_steal_time))

static __always_inline __u64 probe_stolen(struct task_struct *task)
{
	return has_steal() ? stolen_from(probe_run_queue(task), BPF_CORE_READ) : 0;
}

/* While `state` still has the owner that lost it. */
static __always_inline void charge_steal(struct cpu_state *state, __u32 cpu, __u64 stolen)
{
	if (stolen == state->stolen)
		return;
	if (stolen > state->stolen)
		add_share(cpu, victim_of(state), KEY_OF(REASON_STEAL, 0), stolen - state->stolen,
			  0);
	state->stolen = stolen;
}

static __always_inline void switch_steal(struct cpu_state *state, __u32 cpu,
					 struct task_struct *next)
{
	if (has_steal())
		charge_steal(state, cpu, stolen_from(next->se.cfs_rq->rq, load_field));
}
