/*
 * Some kernels do not trace the switches away from chosen tasks. The task on the CPU is then not
 * the one that we saw arrive, and the counters have grown under both: the first and the second.
 *
 * What cannot be split goes to the second, and is recorded as doubt for both. To split more, the
 * arrival of a *suspect* is noted: a task of the process that last left untraced. The scheduler's
 * own statistics then tell the suspect's time, switches, migrations and, nearly, its faults.
 */
#pragma once

#include "count_read.bpf.h"
#include "siblings.bpf.h"
#include "waits.bpf.h"

#define NO_BOUND (~0ULL)

/* Kernels that hide a process mostly hide init, so even the first such switch can be split. */
__u32 suspect_tgid = 1;

static __always_inline __u64 faults_of(struct task_struct *task)
{
	return BPF_CORE_READ(task, min_flt) + BPF_CORE_READ(task, maj_flt);
}

/* The counters must have been read at this switch. */
static __always_inline void note_suspect(struct cpu_state *state, struct task_struct *task)
{
	struct rq *rq;

	if (!has_stamps(task))
		return;
	rq = probe_run_queue(task);
	state->suspect = (struct suspect){
		.task = state->task,
		.switches = BPF_CORE_READ(rq, nr_switches),
		.clock = BPF_CORE_READ(rq, clock),
		.ns = bpf_ktime_get_ns(),
		.runs = BPF_CORE_READ(task, sched_info.pcount) + 1,
		.runtime = BPF_CORE_READ(task, se.sum_exec_runtime),
		.faults = faults_of(task),
		.migrated = BPF_CORE_READ_BITFIELD_PROBED(task, sched_migrated),
	};
}

/*
 * How long the second task has had the CPU. The idle task has no stamp, so there the suspect's own
 * run time serves, which is exact unless it has run again or was not alone.
 */
static __always_inline struct share time_of_second(const struct suspect *suspect,
						   struct task_struct *second, __u64 missed)
{
	struct task_struct *first = (struct task_struct *)suspect->task;
	__u64 passed = bpf_ktime_get_ns() - suspect->ns, ran, doubt = 0;

	if (BPF_CORE_READ(second, tgid)) {
		ran = BPF_CORE_READ(second, sched_info.last_arrival) - suspect->clock;
	} else {
		ran = BPF_CORE_READ(first, se.sum_exec_runtime) - suspect->runtime;
		if (missed > 1)
			doubt = NO_BOUND;
		else if (BPF_CORE_READ(first, sched_info.pcount) != suspect->runs)
			doubt = ran;
	}
	return (struct share){ passed - smaller(ran, passed), doubt };
}

static __always_inline void gather(struct evidence *evidence, const struct cpu_state *state,
				   struct task_struct *second, bool is_leaving)
{
	const struct suspect *suspect = &state->suspect;
	const struct share unknown = { 0, NO_BOUND };
	struct rq *rq;
	__u64 faults;

	*evidence = (struct evidence){ 1, { NO_BOUND, NO_BOUND }, unknown, unknown };
	if (has_stamps(second) && state->tgid == suspect_tgid && suspect->task == state->task) {
		rq = probe_run_queue(second);
		evidence->missed = BPF_CORE_READ(rq, nr_switches) - suspect->switches - is_leaving;
		evidence->second_time = time_of_second(suspect, second, evidence->missed);
		evidence->migrations = (struct share){ suspect->migrated, evidence->missed - 1 };
		/* A task's own count has faults taken on other CPUs too, so it is only a bound. */
		faults = faults_of((struct task_struct *)suspect->task) - suspect->faults;
		if (evidence->missed == 1)
			evidence->faults = (struct share){ faults, faults };
	}
	/* The idle task neither faults nor migrates. */
	if (!BPF_CORE_READ(second, tgid))
		evidence->faults = evidence->migrations = (struct share){ NO_BOUND, 0 };
}

enum part { PART_FIRST, PART_SECOND, PART_DOUBT };

static __always_inline struct share share_of_first(const struct evidence *evidence, __u32 kind,
						   __u64 growth)
{
	switch (kind) {
	case COUNTS_TIME:
		return (struct share){ growth - smaller(evidence->second_time.likely, growth),
				       evidence->second_time.doubt };
	case COUNTS_SWITCHES:
		return (struct share){ growth, 0 };
	case COUNTS_FAULTS:
		return evidence->faults;
	case COUNTS_MIGRATIONS:
		return evidence->migrations;
	default:
		return (struct share){ 0, NO_BOUND };
	}
}

/* The functions from here on are global, so that the verifier checks each only once. */
__noinline __u64 part_of_growth(__u32 cpu, __u32 part, __u32 kind, __u64 growth)
{
	struct cpu_state *state = active_state(cpu);
	struct share share;

	if (!state)
		return 0;
	share = share_of_first(&state->evidence, kind, growth);
	if (part == PART_DOUBT)
		return smaller(share.doubt, growth);
	share.likely = smaller(share.likely, growth);
	return part == PART_FIRST ? share.likely : growth - share.likely;
}

/* Adds one part of the scratch row to the row of `owner`. */
__noinline int add_part(__u32 cpu, __u32 part, __u64 owner)
{
	struct cpu_state *state = active_state(cpu);
	struct row_head *growth = state ? extra_row(state, cpu, SCRATCH_ROW) : 0, *row;

	if (!growth)
		return 0;
	row = find_row(state, cpu, part == PART_DOUBT ? owner ^ OWNER_DOUBT : owner);
	/* The counts of [lost] are not to be raised by doubt that found no room. */
	if (!row || (part == PART_DOUBT && row->owner == OWNER_LOST))
		return 0;
	row->ns += part_of_growth(cpu, part, COUNTS_TIME, growth->ns);
	row->switches += part_of_growth(cpu, part, COUNTS_SWITCHES, growth->switches);
	for (__u64 i = 0; i < layout.words; i++)
		row->words[i] +=
			part_of_growth(cpu, part, state->words[i].counts, growth->words[i]);
	return 0;
}

__noinline int read_into_scratch(__u32 cpu)
{
	struct cpu_state *state = active_state(cpu);
	struct row_head *row = state ? extra_row(state, cpu, SCRATCH_ROW) : 0;

	if (!row)
		return 0;
	row->ns = row->switches = 0;
	for (__u64 i = 0; i < layout.words; i++)
		row->words[i] = 0;
	read_counters(state, cpu, row, 0);
	return 0;
}

/* The running task is not state->task. Credits both, and makes the running one the owner. */
__noinline int credit_both(__u32 cpu, __u32 is_leaving)
{
	struct task_struct *second = (struct task_struct *)bpf_get_current_task();
	struct cpu_state *state = active_state(cpu);
	__u64 owner, first;

	if (!state)
		return 0;
	/* Mostly it is the one that was interrupted, and it may have been moved only just now. */
	owner = (__u64)second == state->previous_task ? state->previous_owner
						      : probe_owner_of(second);
	gather(&state->evidence, state, second, is_leaving);
	state->switches += state->evidence.missed;
	state->untraced += state->evidence.missed;
	read_into_scratch(cpu);
	first = row_owner(state);
	add_part(cpu, PART_FIRST, first);
	state->owner = owner;
	state->task_key = probe_task_key(cpu, (__u64)second, owner);
	owner = row_owner(state);
	add_part(cpu, PART_SECOND, owner);
	if (owner != first) {
		add_part(cpu, PART_DOUBT, first);
		add_part(cpu, PART_DOUBT, owner);
	}
	if (state->tgid)
		suspect_tgid = state->tgid;
	state->suspect.task = 0;
	return 0;
}

/* Neither calls the other, since a chain of calls has only 512 bytes of stack in all. */
static __always_inline void catch_up(const struct cpu_state *state, __u32 cpu, __u32 is_leaving)
{
	credit_both(cpu, is_leaving);
	note_owner_of_thread(cpu, state->evidence.second_time.likely);
	note_untraced_arrival(cpu, bpf_get_current_task(), state->evidence.second_time.likely,
			      is_leaving);
}
