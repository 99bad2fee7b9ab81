// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Charges each CPU's counters to the cgroup that had the CPU. include/count_maps.h has the layout.
 *
 * A CPU's state is touched only on that CPU, and never from two programs at once: the switch and
 * attach hooks run with interrupts off, and a flush runs in an interrupt or with preemption off.
 * The wake-up and migration hooks act for any CPU, and keep to what is remembered of their task.
 */
#include "disks.bpf.h"
#include "hook_time.bpf.h"
#include "migration.bpf.h"
#include "packets.bpf.h"
#include "queue_walk.bpf.h"
#include "reclaim.bpf.h"
#include "untraced.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct located_event located;

HOOK("tp_btf/sched_switch", cgperf_switch)
{
	struct task_struct *prev = (void *)args[1], *next = (void *)args[2];
	__u32 cpu = bpf_get_smp_processor_id(), tgid = next->tgid, ticks = TICKS_AT_SWITCH;
	struct cpu_state *state = active_state(cpu);
	__u64 owner = tgid ? cgroup_of(next) : OWNER_IDLE, key;
	bool is_suspect = tgid == suspect_tgid;

	if (!state) {
		note_switch(0, cpu, prev, next, (__u8)args[0]);
		return 0;
	}
	if (state->task != (__u64)prev && state->task)
		catch_up(state, cpu, true);
	switch_reclaim(state, cpu, next);
	state->previous_task = (__u64)prev;
	state->previous_tgid = prev->tgid;
	state->previous_owner = state->owner;
	state->task = (__u64)next;
	state->tgid = tgid;
	state->switches++;
	key = key_of(next, owner);
	if (owner != state->owner || is_suspect || (layout.tasks && key != state->task_key)) {
		if (layout.any_cgroup_switches && perf_css(prev) != perf_css(next))
			ticks |= TICKS_AT_CGROUP_SWITCH;
		switch_steal(state, cpu, next);
		name_leaving_task(state, credit(state, cpu, ticks), prev);
		state->owner = owner ? owner : OWNER_LOST;
		set_task_key(state, cpu, key);
		choose_whether_to_read(state, cpu);
		note_owner_of_thread(cpu, 0);
	}
	note_switch(state, cpu, prev, next, (__u8)args[0]);
	if (is_suspect)
		note_suspect(state, (struct task_struct *)state->task);
	return 0;
}

/* Credits the owner, and passes the CPU to the cgroup that the running task is in by now. */
__noinline int flush_cpu(__u32 cpu, __u32 is_first)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct cpu_state *state = active_state(cpu);

	if (!state)
		return 0;
	if (state->task && state->task != (__u64)task)
		catch_up(state, cpu, false);
	charge_steal(state, cpu, probe_stolen(task));
	flush_reclaim(state, cpu, (__u64)task);
	name_running_task(state, credit(state, cpu, 0), task);
	state->suspect.migrated = 0;
	state->previous_task = 0;
	state->previous_tgid = NO_TGID;
	state->task = (__u64)task;
	state->tgid = BPF_CORE_READ(task, tgid);
	state->owner = probe_owner_of(task);
	state->task_key = probe_task_key(cpu, (__u64)task, state->owner);
	note_owner_of_thread(cpu, 0);
	note_flush(state, cpu, task, is_first);
	return 0;
}

static __always_inline int flush_and_swap(const __u64 *args)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	__u32 cpu = bpf_get_smp_processor_id(), newest;
	struct cpu_state *state = active_state(cpu);

	if (!state)
		return 0;
	flush_cpu(cpu, args[0] == FLUSH_FIRST);
	if (args[0] == FLUSH_ONLY)
		return 0;
	if (!note_runnable_cgroups(state, cpu, task))
		return FLUSH_AGAIN;
	newest = state->newest;
	state->table ^= 1;
	state->left_waits = state->newest_wait;
	state->newest = state->used = state->newest_wait = state->used_waits = 0;
	return (int)newest;
}

/* Run by user space on one CPU. After a swap it returns the list of the table that was left. */
HOOK("raw_tp", cgperf_flush)
{
	struct interruption *irq = guard_of_tables(bpf_get_smp_processor_id());
	int list;

	if (irq && !take_table(irq))
		return FLUSH_AGAIN;
	list = flush_and_swap(args);
	if (irq)
		give_table_back(irq);
	return list;
}

/* Only with a budget. A soft timer runs with interrupts on, where a flush could come between. */
HOOK("tp_btf/hrtimer_expire_entry", cgperf_timer)
{
	struct hrtimer *timer = (void *)args[0];
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_state *state = active_state(cpu);
	struct interruption *irq = guard_of_tables(cpu);

	if (!state || !(is_slice_too_long(&state->sampler) || is_sample_due(state)) ||
	    state->task != bpf_get_current_task() ||
	    BPF_CORE_READ_BITFIELD_PROBED(timer, is_soft) || !irq || !take_table(irq))
		return 0;
	cut_slice(state, cpu);
	note_owner_of_thread(cpu, 0);
	give_table_back(irq);
	return 0;
}

/*
 * A running task changes cgroup with no switch. BPF cannot interrupt another CPU; user space can.
 * It also flushes this CPU, if a flush or a switch could interrupt the hook.
 */
HOOK("tp_btf/cgroup_attach_task", cgperf_moved)
{
	struct cgroup *to = (void *)args[0];
	struct task_struct *task = (void *)args[2];
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_state *state = active_state(cpu);

	if (to->root->hierarchy_id != hierarchy)
		return 0;
	if (locks_disable_interrupts() && state && state->tgid == (__u32)task->tgid)
		flush_cpu(cpu, false);
	wake_reader(WAKE_TASK_MOVED, task->tgid);
	return 0;
}

/* The task's run queue is locked, unless the task is running and has woken itself. */
HOOK("tp_btf/sched_wakeup", cgperf_wakeup)
{
	struct task_struct *task = (void *)args[0];
	struct rq *rq;

	if (!measures_waits())
		return 0;
	rq = task->se.cfs_rq->rq;
	if (rq->curr == task)
		return 0;
	begin_wait(task, rq, rq->clock, task->sched_info.last_queued == rq->clock);
	note_preemption(rq);
	note_wakeup(task, rq);
	return 0;
}

HOOK("tp_btf/sched_migrate_task", cgperf_migrate)
{
	struct task_struct *task = (void *)args[0];

	if (measures_waits() && is_waiting(task))
		note_migration(task->se.cfs_rq->rq->cpu, as_number(task), args[1],
			       is_unlisted(task));
	return 0;
}

/* Run once by user space, after the hooks are attached, for the tasks that were there before. */
SEC("iter/task")
int cgperf_enlist(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!measures_waits() || !task || task->exit_state)
		return 0;
	if (kept_waiters < most_kept_waiters)
		add_waiter(as_number(task), task->se.cfs_rq->rq->curr == task);
	else
		waiters_are_scarce = 1;
	if (is_runnable(task, load_field) && is_unlisted(task))
		add_unlisted(task->se.cfs_rq->rq->cpu, as_number(task));
	if (measures_sleeps()) {
		learn_regs_offset(task);
		enlist_sleeper(as_number(task));
	}
	return 0;
}

/* Run by user space on a CPU that is counted, before it flushes, until this returns 0. */
SEC("raw_tp")
int cgperf_sleepers(__u64 *args)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct interruption *irq = guard_of_tables(cpu);
	bool more;

	if (irq && !take_table(irq))
		return FLUSH_AGAIN;
	more = measures_sleeps() && visit_sleepers(cpu, args[0]);
	if (irq)
		give_table_back(irq);
	return more;
}

/* Run by user space in its own context: whether the scheduler stamps the tasks that it queues. */
SEC("raw_tp")
int cgperf_stamped(void *args __attribute__((unused)))
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	return has_stamps(task) && BPF_CORE_READ(task, sched_info.pcount);
}

/* Once a CPU has been offline its counters stay frozen, though every read of them succeeds. */
SEC("tp_btf/cpuhp_exit")
int cgperf_hotplug(__u64 *args)
{
	__u32 cpu = args[0];
	struct cpu_state *state = bpf_map_lookup_elem(&states, &cpu);

	if (state && !state->hotplugged) {
		state->hotplugged = 1;
		wake_reader(WAKE_HOTPLUG, 0);
	}
	return 0;
}

/* Run by user space in its own context: finds the perf event behind one of its descriptors. */
SEC("raw_tp")
int cgperf_locate(__u64 *args)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct file **table = BPF_CORE_READ(task, files, fdt, fd);
	struct file *file = (void *)probe_word(table + args[0]);
	struct perf_event *event = BPF_CORE_READ(file, private_data);

	located.address = (__u64)event;
	located.id = BPF_CORE_READ(event, id);
	located.count = load_count((__u64)event);
	return 0;
}
