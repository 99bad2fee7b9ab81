/* Who holds the lock that a task waits for. Each answer is a task's address, or 0. */
#pragma once

#include "system_call.bpf.h"

#define offset_in(type, member) \
	__builtin_preserve_field_info(((struct type *)0)->member, BPF_FIELD_BYTE_OFFSET)

static __always_inline __u64 task_of_pid(struct pid___sleep *pid)
{
	__u64 link = (__u64)BPF_CORE_READ(pid, tasks[0].first);

	return link ? link - offset_in(task_struct___sleep, pid_links) : 0;
}

/* The task with this number in the pid namespace of `viewer`, or in the host's. */
__noinline __u64 find_task(__u64 viewer, __u32 number, __u32 is_hosts)
{
	enum { NODE_BIT = 2, NODE_SLOTS = 64, DEEPEST = 4 };
	struct pid___sleep *own = BPF_CORE_READ((struct task_struct___sleep *)viewer, thread_pid);
	__u64 level = is_hosts ? 0 : BPF_CORE_READ(own, level), entry;
	struct upid___sleep *upid =
		(void *)own->numbers + level * bpf_core_type_size(struct upid___sleep);

	entry = (__u64)BPF_CORE_READ(upid, ns, idr.idr_rt.xa_head);
#pragma nounroll
	for (int depth = 0; depth < DEEPEST && entry & NODE_BIT; depth++) {
		struct xa_node___sleep *node = (void *)(entry - NODE_BIT);
		__u32 slot = number >> BPF_CORE_READ(node, shift);

		if (!depth && slot >= NODE_SLOTS)
			return 0;
		entry = probe_word(node->slots + slot % NODE_SLOTS);
	}
	return entry & NODE_BIT ? 0 : task_of_pid((void *)entry);
}

static __always_inline __u64 holder_of_pi_mutex(__u64 task)
{
	void *lock = BPF_CORE_READ((struct task_struct___sleep *)task, pi_blocked_on, lock);

	if (bpf_core_type_exists(struct rt_mutex_base___sleep))
		return (__u64)BPF_CORE_READ((struct rt_mutex_base___sleep *)lock, owner) & ~1ULL;
	return (__u64)BPF_CORE_READ((struct rt_mutex___sleep *)lock, owner) & ~1ULL;
}

/* What glibc's mutexes are waited on with. A robust one has its owner's id and this bit. */
enum { CONTENDED = 2 };
#define ROBUST_AND_CONTENDED (1U << 31)

static __always_inline bool says_contended(__u32 value)
{
	return value == CONTENDED || value & ROBUST_AND_CONTENDED;
}

/*
 * A futex is as often an idle pool as a lock. It is taken for one of glibc's mutexes only if the
 * value waited on says "contended", and the owner's place after it names another thread of the
 * process. The task must be the current one.
 */
static __always_inline __u64 holder_of_mutex(__u64 task, const __u64 *regs)
{
	enum { OPERATION = 0x7f, WAIT = 0, WAIT_BITSET = 9, OWNER_AT = 8 };
	__u32 value = probe_word(regs + CALL_THIRD), operation;
	struct {
		__u32 owner, users;
	} mutex;
	__u64 holder;

	if (!says_contended(value))
		return 0;
	operation = probe_word(regs + CALL_SECOND) & OPERATION;
	if ((operation != WAIT && operation != WAIT_BITSET) ||
	    bpf_probe_read_user(&mutex, sizeof(mutex),
				(void *)probe_word(regs + CALL_FIRST) + OWNER_AT) ||
	    !mutex.owner || !mutex.users)
		return 0;
	holder = find_task(task, mutex.owner, false);
	if (value != CONTENDED)
		return value == (mutex.owner | ROBUST_AND_CONTENDED) ? holder : 0;
	/* There the word may be a condition variable's or a counter. */
	if (mutex.users != 1 && operation != WAIT)
		return 0;
	return holder != task && BPF_CORE_READ((struct task_struct *)holder, tgid) ==
					 BPF_CORE_READ((struct task_struct *)task, tgid)
		       ? holder
		       : 0;
}

/* The offset of a field of a file lock, whose names changed in Linux 6.9. */
#define in_lock(name)                                            \
	(bpf_core_type_exists(struct file_lock_core___sleep)     \
		 ? offset_in(file_lock_core___sleep, flc_##name) \
		 : offset_in(file_lock___sleep, fl_##name))

/*
 * The process with a lock in this list that keeps others waiting. Of several, it is the one whose
 * first waiter is `tgid`.
 */
__noinline __u32 blocking_process(__u64 head, __u32 tgid)
{
	__u64 node = head;
	__u32 found = 0;

#pragma nounroll
	for (int i = 0; i < BATCH; i++) {
		__u64 lock, blocked;

		node = probe_word((void *)node);
		if (node == head)
			break;
		lock = node - in_lock(list);
		blocked = probe_word((void *)lock + in_lock(blocked_requests));
		if (blocked == lock + in_lock(blocked_requests))
			continue;
		found = probe_word((void *)lock + in_lock(pid));
		if ((__u32)probe_word((void *)blocked - in_lock(blocked_member) + in_lock(pid)) ==
		    tgid)
			break;
	}
	return found;
}

static __always_inline __u64 holder_of_file_lock(__u64 task, const __u64 *regs, enum call call)
{
	struct file___sleep *file = file_of_call(task, regs);
	struct file_lock_context___sleep *locks = BPF_CORE_READ(file, f_inode, i_flctx);
	__u32 pid;

	if (!locks)
		return 0;
	pid = blocking_process((__u64)locks +
				       (call == CALL_FLOCK
						? offset_in(file_lock_context___sleep, flc_flock)
						: offset_in(file_lock_context___sleep, flc_posix)),
			       BPF_CORE_READ((struct task_struct *)task, tgid));
	return pid ? find_task(task, pid, true) : 0;
}
