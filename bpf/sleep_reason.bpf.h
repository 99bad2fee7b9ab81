/*
 * Why a task sleeps, as the key of a share. Counting and off-CPU profiles both ask here.
 * docs/lost-time.md has the rules.
 */
#pragma once

#include "lock_holder.bpf.h"
#include "replies.bpf.h"

enum {
	STATE_INTERRUPTIBLE = 0x1,
	STATE_UNINTERRUPTIBLE = 0x2,
	STATE_STOPPED = 0x4 | 0x8, /* by a signal or by a debugger */
	STATE_NO_LOAD = 0x400,	   /* a kernel thread says that it has no work */
	STATE_WAKING = 0x200,
	STATE_FREEZABLE = 0x2000,
	STATE_FROZEN = 0x8000, /* by the v1 freezer */
	FLAG_FROZEN = 0x10000, /* the same before Linux 6.1 */
	FLAG_KERNEL_THREAD = 0x200000,
};

#define sleep_state(task, read) \
	(bpf_core_field_exists((task)->__state) ? read(task, __state) : (__u32)read(task, state))

/* For a field that depends on the kernel's configuration. */
#define flag_of(task, name, read) (bpf_core_field_exists((task)->name) && read(task, name))

static __always_inline __u64 key_of_lock(__u64 holder)
{
	return KEY_OF(REASON_LOCK, holder ? probe_cgroup_of((struct task_struct *)holder) : 0);
}

/* The highest cgroup that is frozen is the one that has to be thawed. */
__noinline __u64 key_of_freezer(__u64 task)
{
	struct cgroup *cgroup = BPF_CORE_READ((struct task_struct *)task, cgroups, dfl_cgrp);
	__u64 id = 0;

#pragma nounroll
	for (int depth = 0; !hierarchy && cgroup && depth < BATCH; depth++) {
		if (BPF_CORE_READ((struct cgroup___sleep *)cgroup, freezer.freeze))
			id = BPF_CORE_READ(cgroup, kn, id);
		cgroup = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
	}
	return KEY_OF(REASON_FROZEN, id);
}

static __always_inline __u64 key_of_call(enum call call)
{
	if (call == CALL_OTHER)
		return SLEEP_UNEXPLAINED;
	return call <= CALL_EPOLL ? SLEEP_ON_FILES : SLEEP_IDLE;
}

static __always_inline __u64 key_of_interruptible(__u64 address)
{
	struct task_struct___sleep *task = (void *)address;
	const __u64 *regs = probe_regs(address);
	enum call call = probe_call(regs);
	__u64 holder;

	if (BPF_CORE_READ_BITFIELD_PROBED(task, frozen))
		return key_of_freezer(address);
	if (call == CALL_FLOCK || call == CALL_FCNTL)
		return key_of_lock(holder_of_file_lock(address, regs, call));
	if (call != CALL_FUTEX)
		return key_of_call(call);
	if (flag_of(task, pi_blocked_on, BPF_CORE_READ))
		return key_of_lock(holder_of_pi_mutex(address));
	holder = address == bpf_get_current_task() ? holder_of_mutex(address, regs) : 0;
	return holder ? key_of_lock(holder) : SLEEP_IDLE;
}

/* For any task that is not runnable. A wait for a disk or for memory gets no culprit here. */
__noinline __u64 probe_sleep(__u64 address)
{
	struct task_struct___sleep *task = (void *)address;
	__u32 state = sleep_state((struct task_struct *)address, BPF_CORE_READ);
	__u32 flags = BPF_CORE_READ(task, flags);

	if (state & STATE_FROZEN || (flags & (FLAG_FROZEN | FLAG_KERNEL_THREAD)) == FLAG_FROZEN)
		return KEY_OF(REASON_FROZEN, 0);
	if (state & STATE_STOPPED)
		return KEY_OF(REASON_SIGNAL, 0);
	if (!(state & STATE_UNINTERRUPTIBLE))
		return flags & FLAG_KERNEL_THREAD ? SLEEP_IDLE : key_of_interruptible(address);
	if (state & STATE_NO_LOAD)
		return SLEEP_IDLE;
	if (flag_of(task, in_memstall, BPF_CORE_READ_BITFIELD_PROBED) ||
	    flag_of(task, in_thrashing, BPF_CORE_READ_BITFIELD_PROBED))
		return KEY_OF(REASON_MEMORY_HOST, 0);
	return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? KEY_OF(REASON_DISK_DEVICE, 0)
							      : KEY_OF(REASON_KERNEL, 0);
}

/* The same for a task that the verifier knows the type of. Most sleeps need no probing. */
static __always_inline __u64 reason_for_sleep(struct task_struct *task)
{
	struct task_struct___sleep *flags = (void *)task;
	enum call call;

	if ((sleep_state(task, load_field) & ~STATE_FREEZABLE) != STATE_INTERRUPTIBLE ||
	    BPF_CORE_READ_BITFIELD(flags, frozen))
		return probe_sleep(as_number(task));
	if (flags->flags & FLAG_KERNEL_THREAD)
		return SLEEP_IDLE;
	call = call_of(task);
	if (call == CALL_FUTEX && !flag_of(flags, pi_blocked_on, load_field) &&
	    !says_contended(third_argument(task)))
		return SLEEP_IDLE;
	return call >= CALL_FUTEX && call <= CALL_FCNTL ? probe_sleep(as_number(task))
							: key_of_call(call);
}

/* From Linux 6.1 the v1 freezer changes the state of some sleepers, and does not wake them. */
static __always_inline bool is_frozen_in_place(struct task_struct *task)
{
	return sleep_state(task, BPF_CORE_READ) & STATE_FROZEN;
}
