/*
 * Estimates the time that the hooks take, from a random sample of their runs. The kernel can time
 * them too, but only by timing every run of every program on the host.
 */
#pragma once

#include "count_rows.bpf.h"

enum { TIMED_ONE_IN = 128 };

/* A run that took longer was preempted, or its virtual CPU was. */
enum { LONGEST_RUN_NS = 500000 };

const volatile bool times_hooks;

static __always_inline struct hook_time *hook_time(void)
{
	__u32 cpu;
	struct cpu_state *state;

	if (!times_hooks)
		return 0;
	cpu = bpf_get_smp_processor_id();
	state = bpf_map_lookup_elem(&states, &cpu);
	return state ? &state->hook_time : 0;
}

/* Nothing is kept on the stack, which older kernels have too little of. */
static __always_inline void enter_hook(__u32 hook)
{
	struct hook_time *time = hook_time();

	if (!time || --time->countdown > 0)
		return;
	time->countdown = (__s32)(1 + bpf_get_prandom_u32() % (2 * TIMED_ONE_IN - 1));
	time->began = bpf_ktime_get_ns();
	time->hook = hook;
}

static __always_inline void leave_hook(__u32 hook)
{
	struct hook_time *time = hook_time();
	__u64 ns;

	if (!time || time->hook != hook)
		return;
	time->hook = 0;
	ns = bpf_ktime_get_ns() - time->began;
	if (ns < LONGEST_RUN_NS)
		time->total_ns += ns * TIMED_ONE_IN;
}

/* Heads the body of a program that is timed. Its argument is `args`. */
#define HOOK(section, name) NUMBERED_HOOK(section, name, __COUNTER__ + 1)
#define NUMBERED_HOOK(section, name, number)                 \
	static __always_inline int name##_body(__u64 *args); \
	SEC(section) int name(__u64 *args)                   \
	{                                                    \
		const __u32 hook = (number);                 \
		int ret;                                     \
                                                             \
		enter_hook(hook);                            \
		ret = name##_body(args);                     \
		leave_hook(hook);                            \
		return ret;                                  \
	}                                                    \
	static __always_inline int name##_body(__u64 *args __attribute__((unused)))
