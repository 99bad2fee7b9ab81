/*
 * Times each wait of a thread, from leaving the CPU to its wake-up and on to its return.
 *
 * The user stack can be read only while the thread is current, so that is done as it leaves. The
 * kernel stack is read as it returns, the same way as for a thread that is still asleep at the end.
 */
#pragma once

#include "profile_unwind.bpf.h"
#include "requests.bpf.h"
#include "sleep_reason.bpf.h"

enum { TASK_DEAD = 0x80, TASK_NEW = 0x800 };

/* Whether a thread that was preempted needs a stack, as opposed to only a total. */
const volatile bool stacks_of_cpu_waits;

/* If not, any wait for input may be for a reply. */
const volatile bool sees_requests;

/* Only the part of a wait between these times counts. User space sets each when it comes. */
__u64 start_ns = ~0ULL, stop_ns = ~0ULL;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct profile_thread);
} threads SEC(".maps");

/* Every sleeper is looked at in the end anyway. */
static __always_inline void note_asked_for(__u64 task __attribute__((unused)))
{
}

static __always_inline __u64 state_of(struct task_struct *task)
{
	return sleep_state(task, load_field);
}

/* Idle kernel workers say that they are not waiting for anything. */
static __always_inline __u64 cgroup_if_waiting(struct task_struct *task, __u64 state)
{
	return !task->pid || state & (TASK_DEAD | STATE_NO_LOAD | TASK_NEW) ||
			       !is_wanted_task(task->tgid, task->pid)
		       ? 0
		       : unless_ignored(cgroup_of(task));
}

static __always_inline void describe_task(struct profile_record *record, struct task_struct *task)
{
	struct task_struct___process *process = (void *)task;

	record->tgid = task->tgid;
	record->exec_id = process->self_exec_id;
	record->started_ns = process->group_leader->start_time;
	/* A load through a null pointer gives 0, but only after a page fault. */
	record->stack_start = process->mm ? process->mm->start_stack : 0;
	record->mount_ns = process->nsproxy ? process->nsproxy->mnt_ns->ns.inum : 0;
}

static __always_inline __u64 time_between(__u64 from, __u64 to)
{
	__u64 start = start_ns, stop = stop_ns;

	from = from > start ? from : start;
	to = to < stop ? to : stop;
	return to > from ? to - from : 0;
}

/* Sets the reason and the idle part of the wait in a scratch area. `task` is 0 if it has run. */
__noinline int explain_wait(__u32 user, __u64 task, __u64 key, __u64 left, __u64 woken)
{
	struct scratch *scratch = scratch_of(user);
	struct awaited span = { key, left, .end = woken };

	if (!scratch)
		return 0;
	if (task && is_frozen_in_place((struct task_struct *)task))
		span.key = KEY_OF(REASON_FROZEN, 0);
	else if (key == SLEEP_ON_FILES && (!task || !sees_requests))
		span.key = SLEEP_UNEXPLAINED;
	else if (key == SLEEP_ON_FILES && !find_reply(task, &span))
		span.key = SLEEP_IDLE;
	scratch->record.reason = span.key;
	scratch->record.idle = scratch->record.period;
	if (span.key != SLEEP_IDLE)
		scratch->record.idle -= time_between(span.start, span.end);
	return 0;
}

/* Returns false if none of the wait counts. With no task, there is no kernel stack. */
static __always_inline bool describe_wait(struct profile_record *record, __u32 user,
					  const struct profile_thread *thread,
					  struct task_struct *task, __u64 now)
{
	__u64 woken = thread->woken_ns ?: now;

	start_record(record, PROFILE_WAIT, thread->cgroup_id);
	record->stack_id = thread->stack_id;
	record->period = time_between(thread->left_ns, woken);
	record->cpu_wait = time_between(woken, now);
	if (record->period)
		explain_wait(user, task ? as_number(task) : 0, thread->reason, thread->left_ns,
			     woken);
	if (task && (record->period || stacks_of_cpu_waits))
		record->kernel_depth =
			depth_of(bpf_get_task_stack(task, record->frames,
						    PROFILE_KERNEL_FRAMES * sizeof(__u64), 0),
				 PROFILE_KERNEL_FRAMES);
	return record->period || record->cpu_wait;
}

static __always_inline __u64 single_use_id(struct task_struct *task, __u64 now)
{
	return profile_mix(profile_mix(0, task->pid), now) | PROFILE_SINGLE_USE;
}

/* Tells user space of the current task's user stack, unless it knows it, and returns its id. */
static __always_inline __u64 send_user_stack(void *ctx, struct profile_cpu *cpu,
					     struct scratch *scratch, __u64 unique_id)
{
	struct profile_record *record = &scratch->record;
	__u64 id, *sent;

	record->stack_id = unique_id;
	if (needs_copy(record) && send_with_copy(ctx, record))
		return unique_id;
	record->stack_id = 0;
	id = hash_record(size_of(record)) << 1;
	sent = &cpu->sent_stacks[(id >> 1) % PROFILE_SLOTS];
	record->stack_id = id;
	if (*sent != id && send(ctx, &rings, record))
		*sent = id;
	return id;
}

static __always_inline void begin_wait(void *ctx, struct profile_cpu *cpu, struct scratch *scratch,
				       struct task_struct *task, struct profile_thread *thread)
{
	struct profile_record *record = &scratch->record;

	start_record(record, PROFILE_USER_STACK, thread->cgroup_id);
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	if (!thread->woken_ns || stacks_of_cpu_waits) {
		describe_task(record, task);
		if (walks_by_rules(record))
			read_user_regs(task, scratch->sleeper.regs);
		walk_user_stack(ctx, scratch);
	}
	thread->stack_id = send_user_stack(ctx, cpu, scratch, single_use_id(task, thread->left_ns));
}

static __always_inline __u64 runnable_ns(struct task_struct *task)
{
	return task->se.sum_exec_runtime +
	       (bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0);
}

static __always_inline void leave_cpu(void *ctx, struct profile_cpu *cpu, struct scratch *scratch,
				      struct task_struct *task, bool preempted, __u64 now)
{
	__u64 key = (__u64)task, state = state_of(task);
	struct profile_thread *thread = bpf_map_lookup_elem(&threads, &key);
	struct profile_thread fresh = { .left_ns = now,
					.woken_ns = preempted || !state ? now : 0,
					.runnable_ns = runnable_ns(task),
					.cgroup_id =
						cgroup_if_waiting(task, preempted ? 0 : state) };

	/*
	 * Its return was not traced, as happens after some tasks on some kernels. If its wake-up
	 * was not either, the scheduler's totals say how long ago that was.
	 */
	if (thread && thread->left_ns) {
		if (!thread->woken_ns)
			thread->woken_ns = now - (fresh.runnable_ns - thread->runnable_ns);
		if (describe_wait(&scratch->record, SCRATCH_HOOK, thread, 0, thread->woken_ns))
			count_or_send(ctx, cpu, &scratch->record);
		thread->left_ns = 0;
	}
	if (thread && !preempted && state & TASK_DEAD)
		bpf_map_delete_elem(&threads, &key);
	if (!fresh.cgroup_id || now >= stop_ns)
		return;
	if (!fresh.woken_ns)
		fresh.reason = reason_for_sleep(task);
	begin_wait(ctx, cpu, scratch, task, &fresh);
	if (thread)
		*thread = fresh;
	else if (bpf_map_update_elem(&threads, &key, &fresh, BPF_ANY))
		cpu->lost++;
}

static __always_inline void return_to_cpu(void *ctx, struct profile_cpu *cpu,
					  struct scratch *scratch, struct task_struct *task,
					  __u64 now)
{
	__u64 key = (__u64)task;
	struct profile_thread *thread = bpf_map_lookup_elem(&threads, &key);

	if (!thread || !thread->left_ns)
		return;
	if (describe_wait(&scratch->record, SCRATCH_HOOK, thread, task, now))
		count_or_send(ctx, cpu, &scratch->record);
	thread->left_ns = 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *ctx)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	bool preempted = ctx[0] & 0xff;
	struct scratch *scratch = scratch_of(SCRATCH_HOOK);
	struct profile_cpu *cpu = enabled_cpu();
	__u64 now = bpf_ktime_get_ns();

	if (!scratch || !cpu)
		return 0;
	return_to_cpu(ctx, cpu, scratch, next, now);
	leave_cpu(ctx, cpu, scratch, prev, preempted, now);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(const __u64 *ctx)
{
	__u64 key = ctx[0];
	struct profile_thread *thread = bpf_map_lookup_elem(&threads, &key);

	if (thread && thread->left_ns && !thread->woken_ns)
		thread->woken_ns = bpf_ktime_get_ns();
	return 0;
}

/* A new thread waits for its first turn without having left a CPU, so it has no user stack. */
SEC("tp_btf/sched_wakeup_new")
int on_new_thread(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];
	struct scratch *scratch = scratch_of(SCRATCH_HOOK);
	struct profile_cpu *cpu = enabled_cpu();
	__u64 key = (__u64)task, now = bpf_ktime_get_ns();
	struct profile_thread thread = { .left_ns = now,
					 .woken_ns = now,
					 .cgroup_id = cgroup_if_waiting(task, 0) };

	if (!scratch || !cpu || !thread.cgroup_id || now >= stop_ns)
		return 0;
	start_record(&scratch->record, PROFILE_USER_STACK, thread.cgroup_id);
	bpf_get_current_comm(scratch->record.comm, sizeof(scratch->record.comm));
	thread.stack_id = send_user_stack(ctx, cpu, scratch, single_use_id(task, now));
	if (bpf_map_update_elem(&threads, &key, &thread, BPF_ANY))
		cpu->lost++;
	return 0;
}

/* A task's number in the pid namespace of whoever reads the iterator. */
static __always_inline __u32 visible_pid(struct task_struct___process *task)
{
	struct task_struct___process *reader = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *number =
		(void *)pid->numbers +
		(__u64)BPF_CORE_READ(reader, thread_pid, level) * bpf_core_type_size(struct upid);

	return BPF_CORE_READ(number, nr);
}

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	struct task_struct___process *process = (void *)task;

	return BPF_CORE_READ_BITFIELD_PROBED(process, on_cpu);
}

/* If the output is full, this fails and the program is run again for the same task. */
static __always_inline bool write_sleeper(struct bpf_iter__task *ctx, struct scratch *scratch)
{
	return !bpf_seq_write(ctx->meta->seq, &scratch->sleeper,
			      sizeof(scratch->sleeper) + size_of(&scratch->record));
}

/* Begins a wait for each thread that left the CPU before the hooks were attached. */
SEC("iter/task")
int find_sleepers(struct bpf_iter__task *ctx)
{
	struct scratch *scratch = scratch_of(SCRATCH_ITERATOR);
	struct task_struct *task = ctx->task;
	struct task_struct___process *process = (void *)task;
	struct profile_thread thread = { .left_ns = 1 };
	__u64 key = (__u64)task;

	if (!task || !scratch || is_on_cpu(task) || bpf_map_lookup_elem(&threads, &key))
		return 0;
	thread.cgroup_id = cgroup_if_waiting(task, state_of(task));
	thread.woken_ns = !state_of(task);
	thread.runnable_ns = runnable_ns(task);
	thread.stack_id = single_use_id(task, 0);
	learn_regs_offset(task);
	if (!thread.cgroup_id)
		return 0;
	if (!thread.woken_ns)
		thread.reason = reason_for_sleep(task);
	start_record(&scratch->record, PROFILE_USER_STACK, thread.cgroup_id);
	scratch->record.stack_id = thread.stack_id;
	describe_task(&scratch->record, task);
	BPF_CORE_READ_STR_INTO(&scratch->record.comm, process, comm);
	scratch->sleeper.task = key;
	scratch->sleeper.pid = visible_pid(process->group_leader);
	scratch->sleeper.tid = visible_pid(process);
	read_user_regs(task, scratch->sleeper.regs);
	if (write_sleeper(ctx, scratch))
		bpf_map_update_elem(&threads, &key, &thread, BPF_NOEXIST);
	return 0;
}

/* Reports the waits that are not over at the end. */
SEC("iter/task")
int report_sleepers(struct bpf_iter__task *ctx)
{
	struct scratch *scratch = scratch_of(SCRATCH_ITERATOR);
	struct task_struct *task = ctx->task;
	__u64 key = (__u64)task;
	struct profile_thread *thread = bpf_map_lookup_elem(&threads, &key);

	if (!task || !scratch || !thread || !thread->left_ns || is_on_cpu(task))
		return 0;
	scratch->sleeper.task = key;
	if (describe_wait(&scratch->record, SCRATCH_ITERATOR, thread, task, stop_ns))
		write_sleeper(ctx, scratch);
	return 0;
}
