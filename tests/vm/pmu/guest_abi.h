/* What a guest may know of the model: the rates of events, and cpuid leaves that control it. */
#pragma once

enum {
	/* ecx is a `mix` for the caller's address space, which must go back to MIX_OTHER. */
	LEAF_SET_MIX = 0x4000c000,
	/* Gives this CPU's count of rdpmc in eax, and of wrmsr to the PMU's registers in ebx. */
	LEAF_ACCESSES,
	/* From now on each of those takes ecx nanoseconds, as when a hypervisor traps it. */
	LEAF_SET_DELAY,
	/* While ecx is 1, reads of the first counter of instructions give half of its growth. */
	LEAF_BREAK_READS,
	/* Beside a sibling that runs the mix ecx / 256, a thread retires ecx % 256 percent less. */
	LEAF_SET_SLOWDOWN,
};

#define CYCLES_PER_NS 2.0

/* Kinds of code, each with its own rates. */
enum mix { MIX_OTHER, MIX_COMPUTE, MIX_MEMORY, MIXES };

/* In the order of the bytes of PERF_METRICS. Each of the last four is part of one of the first. */
enum share {
	RETIRING,
	BAD_SPECULATION,
	FRONTEND_BOUND,
	BACKEND_BOUND,
	HEAVY_OPERATIONS,
	BRANCH_MISPREDICTS,
	FETCH_LATENCY,
	MEMORY_BOUND,
	SHARES
};

static const struct {
	double ipc, shares[SHARES];
} mixes[MIXES] = {
	[MIX_OTHER] = { 1.0, { .25, .25, .25, .25, .10, .10, .10, .10 } },
	[MIX_COMPUTE] = { 3.0, { .55, .10, .15, .20, .05, .08, .04, .05 } },
	[MIX_MEMORY] = { 0.5, { .10, .04, .06, .80, .02, .03, .04, .70 } },
};

/* Per cycle, for an event with no meaning in the model. Rates differ, so that a mix-up shows. */
static inline double ordinary_rate(unsigned code, unsigned umask, enum mix mix)
{
	return (mix + 1) * (16 + (code + umask) % 13) / 16000.0;
}
