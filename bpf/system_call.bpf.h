/* The system call that a sleeping task is in. Those of 32-bit programs are not recognised. */
#pragma once

#include "basics.bpf.h"
#include "sleep.h"

/* Words of a struct pt_regs. */
#ifdef __TARGET_ARCH_arm64
enum { CALL_NUMBER = 35, CALL_FIRST = 34, CALL_SECOND = 1, CALL_THIRD = 2 };
#define NUMBER(x86, arm64) (arm64)
#else
enum { CALL_NUMBER = 15, CALL_FIRST = 14, CALL_SECOND = 13, CALL_THIRD = 12 };
#define NUMBER(x86, arm64) (x86)
#endif

enum { USUAL_KERNEL_STACK_BYTES = 16384 };

enum call {
	CALL_OTHER,
	CALL_READ, /* these three may wait for a reply */
	CALL_POLL,
	CALL_EPOLL,
	CALL_FUTEX, /* these three may wait for a lock */
	CALL_FLOCK,
	CALL_FCNTL,
	CALL_REST, /* it waits for a timer, a signal or a connection */
};

/* arm64 lacks the older calls, and has its own numbers. */
static const __u8 calls[512] = {
	[NUMBER(0, 63)] = CALL_READ,	/* read */
	[NUMBER(19, 65)] = CALL_READ,	/* readv */
	[NUMBER(42, 203)] = CALL_READ,	/* connect */
	[NUMBER(45, 207)] = CALL_READ,	/* recvfrom */
	[NUMBER(47, 212)] = CALL_READ,	/* recvmsg */
	[NUMBER(275, 76)] = CALL_READ,	/* splice */
	[NUMBER(299, 243)] = CALL_READ, /* recvmmsg */
	[NUMBER(219, 128)] = CALL_POLL, /* restart_syscall */
	[NUMBER(270, 72)] = CALL_POLL,	/* pselect6 */
	[NUMBER(271, 73)] = CALL_POLL,	/* ppoll */
	[NUMBER(281, 22)] = CALL_EPOLL, /* epoll_pwait */
	[441] = CALL_EPOLL,		/* epoll_pwait2 */
	[NUMBER(202, 98)] = CALL_FUTEX, /* futex */
	[NUMBER(73, 32)] = CALL_FLOCK,	/* flock */
	[NUMBER(72, 25)] = CALL_FCNTL,	/* fcntl */
	[NUMBER(35, 101)] = CALL_REST,	/* nanosleep */
	[NUMBER(230, 115)] = CALL_REST, /* clock_nanosleep */
	[NUMBER(128, 137)] = CALL_REST, /* rt_sigtimedwait */
	[NUMBER(130, 133)] = CALL_REST, /* rt_sigsuspend */
	[NUMBER(43, 202)] = CALL_REST,	/* accept */
	[NUMBER(288, 242)] = CALL_REST, /* accept4 */
#ifndef __TARGET_ARCH_arm64
	[7] = CALL_POLL,    /* poll */
	[23] = CALL_POLL,   /* select */
	[232] = CALL_EPOLL, /* epoll_wait */
	[34] = CALL_REST,   /* pause */
#endif
};

/* Where the user's registers are in a kernel stack, once the kernel has told. */
__u64 regs_offset;

/* From Linux 5.15. */
static __always_inline bool has_regs_helper(void)
{
	return bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs);
}

/* The helper takes only a task that the verifier knows the type of. */
static __always_inline void learn_regs_offset(struct task_struct *task)
{
	void *stack = ((struct task_struct___sleep *)task)->stack;

	if (has_regs_helper() && !regs_offset && stack)
		regs_offset = as_number((void *)bpf_task_pt_regs(task)) - as_number(stack);
}

static __always_inline __u64 *probe_regs(__u64 task)
{
	return BPF_CORE_READ((struct task_struct___sleep *)task, stack) +
	       (regs_offset
			?: USUAL_KERNEL_STACK_BYTES - bpf_core_type_size(struct pt_regs___sleep));
}

static __always_inline enum call call_of_number(__u64 number)
{
	opaque(number);
	return number < sizeof(calls) ? calls[number] : CALL_OTHER;
}

static __always_inline enum call probe_call(const __u64 *regs)
{
	return call_of_number((__u32)probe_word(regs + CALL_NUMBER));
}

static __always_inline enum call call_of(struct task_struct *task)
{
	struct pt_regs___sleep *regs;

	if (!has_regs_helper())
		return probe_call(probe_regs((__u64)task));
	regs = (void *)bpf_task_pt_regs(task);
	return call_of_number((__u32)NUMBER(regs->orig_ax, regs->syscallno));
}

static __always_inline __u64 third_argument(struct task_struct *task)
{
	struct pt_regs___sleep *regs;

	if (!has_regs_helper())
		return probe_word(probe_regs((__u64)task) + CALL_THIRD);
	regs = (void *)bpf_task_pt_regs(task);
	return NUMBER(regs->dx, regs->regs[2]);
}

/* The file of the call's first argument, or NULL. */
static __always_inline struct file___sleep *file_of_call(__u64 task, const __u64 *regs)
{
	struct fdtable___sleep *table =
		(void *)BPF_CORE_READ((struct task_struct *)task, files, fdt);
	__u32 fd = probe_word(regs + CALL_FIRST);

	return fd < BPF_CORE_READ(table, max_fds)
		       ? (void *)probe_word(BPF_CORE_READ(table, fd) + fd)
		       : 0;
}
