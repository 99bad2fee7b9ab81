/*
 * Gives the tasks of chosen cgroups rows of their own. include/task_maps.h has the layout.
 *
 * Nothing is kept for a task outside its rows: its key is computed at each switch, and its name
 * travels with its counts. So there is no hook on fork, exec or exit, and nothing to clean up.
 */
#pragma once

#include "task_maps.h"
#include "wait_rows.bpf.h"

struct split_rule split;

/* How often a task found no room, and its cgroup took its counts. */
__u64 tasks_refused;

static __always_inline bool is_in_bitmap(__u64 id)
{
	return split.bitmap[split_word(id)] & split_bit(id);
}

static __always_inline bool is_split(__u64 cgroup, __u32 pid, __u32 tid)
{
	if (!cgroup || cgroup >= OWNER_LOST)
		return false;
	if (split.by_pid)
		return is_in_bitmap(pid) || is_in_bitmap(tid);
	return cgroup > split.newest_cgroup || is_in_bitmap(cgroup);
}

static __always_inline __u64 make_key(__u64 cgroup, __u32 id, __u64 start)
{
	const __u64 golden = 0x9e3779b97f4a7c15ULL;
	__u64 hash = (start ^ cgroup * golden) * golden >> (4 + TASK_ID_BITS);

	return OWNER_TASK | hash << TASK_ID_BITS | id % (1U << TASK_ID_BITS);
}

/* 0 if the task has none. A thread that is exiting can outlive the memory of its leader. */
static __always_inline __u64 key_of(struct task_struct *task, __u64 cgroup)
{
	struct task_struct *leader;

	if (!layout.tasks || !split.on || !is_split(cgroup, task->tgid, task->pid))
		return 0;
	leader = task->group_leader;
	if (leader->pid != task->tgid)
		return 0;
	return split.threads ? make_key(cgroup, task->pid, task->start_time)
			     : make_key(cgroup, leader->pid, leader->start_time);
}

static __always_inline struct task_note *note_of(struct row_head *row)
{
	return (struct task_note *)&row->words[layout.words];
}

static __always_inline void write_names(struct row_head *row, struct task_struct *task,
					struct task_struct *leader)
{
	struct task_note *note = note_of(row);

	note->named_ns = bpf_ktime_get_ns();
	bpf_core_read(note->process_comm, TASK_COMM_BYTES, &leader->comm);
	if (split.threads)
		bpf_core_read(note->thread_comm, TASK_COMM_BYTES, &task->comm);
}

static __always_inline bool is_named(const char *name, struct task_struct *task)
{
	const __u64 *noted = (const __u64 *)name, *current = (const __u64 *)task->comm;

	return !((noted[0] ^ current[0]) | (noted[1] ^ current[1]));
}

/* A task may have called exec since it arrived. Comparing its names takes no helper call. */
static __always_inline void name_leaving_task(const struct cpu_state *state, struct row_head *row,
					      struct task_struct *task)
{
	struct task_struct *leader;

	if (!has_task_key(state) || !row)
		return;
	leader = task->group_leader;
	if (is_named(note_of(row)->process_comm, leader) &&
	    (!split.threads || is_named(note_of(row)->thread_comm, task)))
		return;
	if (leader->pid == task->tgid)
		write_names(row, task, leader);
}

/* The same at a flush, after which a task that was moved has another row. */
static __always_inline void name_running_task(const struct cpu_state *state, struct row_head *row,
					      struct task_struct *task)
{
	struct task_struct *leader;

	if (!has_task_key(state) || !row)
		return;
	leader = BPF_CORE_READ(task, group_leader);
	if (BPF_CORE_READ(leader, pid) == BPF_CORE_READ(task, tgid))
		write_names(row, task, leader);
}

static __always_inline void write_note(struct row_head *row, struct task_struct *task, __u64 cgroup)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	struct task_note *note = note_of(row);

	note->cgroup = cgroup;
	note->pid = BPF_CORE_READ(task, tgid);
	note->process_start = BPF_CORE_READ(leader, start_time);
	if (split.threads) {
		note->tid = BPF_CORE_READ(task, pid);
		note->thread_start = BPF_CORE_READ(task, start_time);
	}
	write_names(row, task, leader);
}

/*
 * The task's row, or NULL. Tasks get a little more of each table than wakes the reader, and so
 * never take the room that cgroups need.
 */
static __always_inline struct row_head *find_task_row(struct cpu_state *state, __u32 cpu, __u64 key)
{
	__u32 size = 1U << layout.table_bits, base = table_start(state, cpu);
	__u32 hash = row_hash(key);

	if (measures_waits() && state->used_waits >= (1U << wait_table_bits) / 16 * 9)
		return 0;
#pragma nounroll
	for (int probe = 0; probe < MAX_PROBES; probe++) {
		__u32 index = base + ((hash + probe) & (size - 1));
		struct row_head *row = bpf_map_lookup_elem(&rows, &index);

		if (!row || row->owner == key)
			return row;
		if (row->owner)
			continue;
		if (state->used >= size / 8 * 3)
			return 0;
		add_row(state, row, index, key);
		return row;
	}
	return 0;
}

/* A key has only a hash of these two. */
static __always_inline bool is_note_of(const struct task_note *note, struct task_struct *task,
				       __u64 cgroup)
{
	if (note->cgroup != cgroup)
		return false;
	return split.threads ? note->thread_start == BPF_CORE_READ(task, start_time)
			     : note->process_start == BPF_CORE_READ(task, group_leader, start_time);
}

/*
 * Returns the key, or 0 if there is no room or it is taken. A key is used only once it has a row,
 * because it is from the row's note that user space learns whose it is.
 */
__noinline __u64 admit_task(__u32 cpu, __u64 key, __u64 address, __u64 cgroup)
{
	struct cpu_state *state = active_state(cpu);
	struct row_head *row;

	if (!layout.tasks || !state)
		return 0;
	row = find_task_row(state, cpu, key);
	if (row && !note_of(row)->cgroup) {
		write_note(row, (struct task_struct *)address, cgroup);
		return key;
	}
	if (row && is_note_of(note_of(row), (struct task_struct *)address, cgroup))
		return key;
	__sync_fetch_and_add(&tasks_refused, 1);
	return 0;
}

/* At a switch, once state->task and state->owner are those of the arriving task. */
static __always_inline void set_task_key(struct cpu_state *state, __u32 cpu, __u64 key)
{
	/* Read back from the map, the address is a plain number to the verifier. */
	if (layout.tasks)
		state->task_key =
			key ? admit_task(cpu, key, *(volatile __u64 *)&state->task, state->owner)
			    : 0;
}

/* key_of() and admit_task(), for a task that the verifier does not know the type of. */
__noinline __u64 probe_task_key(__u32 cpu, __u64 address, __u64 cgroup)
{
	struct task_struct *task = (struct task_struct *)address, *leader;
	__u32 pid, tid;
	__u64 key;

	if (!layout.tasks || !split.on)
		return 0;
	pid = BPF_CORE_READ(task, tgid);
	tid = BPF_CORE_READ(task, pid);
	leader = BPF_CORE_READ(task, group_leader);
	if (!is_split(cgroup, pid, tid) || (__u32)BPF_CORE_READ(leader, pid) != pid)
		return 0;
	key = split.threads ? make_key(cgroup, tid, BPF_CORE_READ(task, start_time))
			    : make_key(cgroup, pid, BPF_CORE_READ(leader, start_time));
	return admit_task(cpu, key, address, cgroup);
}

/* Only one side of a wait is a task, or the pairs would grow with the square of the tasks. */
static __always_inline __u64 victim_of(const struct cpu_state *state)
{
	return has_task_key(state) && !split.culprits ? state->task_key : state->owner;
}

static __always_inline __u64 culprit_of(const struct cpu_state *state)
{
	return has_task_key(state) && split.culprits ? state->task_key : state->owner;
}

/* The same for a task that does not have the CPU. */
static __always_inline __u64 probe_victim(__u32 cpu, struct task_struct *task)
{
	__u64 owner = probe_owner_of(task);

	if (!layout.tasks || split.culprits)
		return owner;
	return probe_task_key(cpu, (__u64)task, owner) ?: owner;
}
