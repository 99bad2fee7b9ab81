// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/* Samples the stacks of tasks, and counts repeats. profile_abi.h explains how. */
#define NO_CAST
#include "profile_off_cpu.bpf.h"

/* A longer gap between two ticks of a clock is no overrun: the event was throttled. */
#define OVERRUN_MAX_NS 1000000

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u64 tracepoint_period;
const volatile bool precise;

/* A timer that is due again before its handler has ended skips that tick, and reports nothing. */
const volatile bool measures_period;

/* The current task's cgroup, or 0 if it is idle or ignored. */
static __always_inline __u64 wanted_cgroup(void)
{
	__u64 ids = bpf_get_current_pid_tgid();

	if (!ids || !is_wanted_task(ids >> 32, ids))
		return 0;
	return unless_ignored(probe_cgroup_of((void *)bpf_get_current_task()));
}

/* The record of the current task, with its kernel frames. */
static __always_inline void start_sample(void *ctx, struct profile_record *record, __u64 cgroup_id,
					 __u64 period)
{
	struct task_struct___process *task = (void *)bpf_get_current_task();

	start_record(record, PROFILE_SAMPLE, cgroup_id);
	record->period = period;
	record->tgid = bpf_get_current_pid_tgid() >> 32;
	record->exec_id = BPF_CORE_READ(task, self_exec_id);
	record->started_ns = BPF_CORE_READ(task, group_leader, start_time);
	record->stack_start = BPF_CORE_READ(task, mm, start_stack);
	record->mount_ns = BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum);
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	record->kernel_depth = depth_of(
		bpf_get_stack(ctx, record->frames, PROFILE_KERNEL_FRAMES * sizeof(__u64), 0),
		PROFILE_KERNEL_FRAMES);
}

static __always_inline void read_current_regs(struct scratch *scratch)
{
	if (!walks_by_rules(&scratch->record))
		return;
	if (has_regs_helper())
		read_user_regs(bpf_get_current_task_btf(), scratch->sleeper.regs);
	else
		read_user_regs((void *)bpf_get_current_task(), scratch->sleeper.regs);
}

/* Where the copy finds no room, the frames that were guessed are better than nothing. */
static __always_inline void finish_sample(void *ctx, struct profile_cpu *cpu,
					  struct scratch *scratch)
{
	struct profile_record *record = &scratch->record;
	bool copied;

	walk_user_stack(ctx, scratch);
	copied = needs_copy(record);
	if (copied && send_with_copy(ctx, record))
		return;
	if (copied && unwinder == PROFILE_BY_COPY)
		cpu->lost++;
	else
		count_or_send(ctx, cpu, record);
}

static __always_inline __u64 period_of(struct profile_cpu *cpu, __u64 nominal)
{
	__u64 now, gap;

	if (!measures_period)
		return nominal;
	now = bpf_ktime_get_ns();
	gap = now - cpu->last_tick_ns;
	cpu->last_tick_ns = now;
	return gap <= OVERRUN_MAX_NS ? gap : nominal;
}

SEC("perf_event")
int on_overflow(struct bpf_perf_event_data *ctx)
{
	const volatile __u64 *regs = (void *)ctx; /* it starts with those of the event */
	struct scratch *scratch = scratch_of(SCRATCH_HOOK);
	struct profile_cpu *cpu = enabled_cpu();
	__u64 period = ctx->sample_period, cgroup_id;

	if (!cpu)
		return 0;
	period = period_of(cpu, period);
	cgroup_id = wanted_cgroup();
	if (!cgroup_id || !scratch)
		return 0;
	start_sample(ctx, &scratch->record, cgroup_id, period);
	if (precise)
		scratch->record.precise_address = regs[REG_PC];
	if ((__s64)regs[REG_PC] > 0) {
		scratch->sleeper.regs[REG_PC] = regs[REG_PC];
		scratch->sleeper.regs[REG_SP] = regs[REG_SP];
		scratch->sleeper.regs[REG_FP] = regs[REG_FP];
		scratch->sleeper.regs[REG_LINK] = regs[REG_LINK];
	} else {
		read_current_regs(scratch);
	}
	finish_sample(ctx, cpu, scratch);
	return 0;
}

/* This runs at every hit on every CPU. Returning 0 would hide the hit from all users of perf. */
SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	struct scratch *scratch = scratch_of(SCRATCH_HOOK);
	struct profile_cpu *cpu = enabled_cpu();
	__u64 cgroup_id = cpu ? wanted_cgroup() : 0;

	if (cgroup_id && scratch && ++cpu->hits >= tracepoint_period) {
		cpu->hits = 0;
		start_sample(ctx, &scratch->record, cgroup_id, tracepoint_period);
		read_current_regs(scratch);
		finish_sample(ctx, cpu, scratch);
	}
	return 1;
}
