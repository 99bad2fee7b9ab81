/* How fast each event counts. Nothing is measured: a rate depends only on who is running. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "vm/pmu/guest_abi.h"

enum core { GOLDEN_COVE, GRACEMONT, SKYLAKE, ZEN4 };

struct thread {
	enum core core;
	enum mix mix;
	bool halted;
	bool has_task; /* it has been in user mode since it last halted or changed address space */
	double slowdown;
	enum mix slowed_by;
	const struct thread *sibling; /* NULL without SMT */
};

static inline bool thread_is_working(const struct thread *thread)
{
	return !thread->halted && thread->mix != MIX_OTHER;
}

/* Events per cycle, for the value of an event select register. */
double event_rate(const struct thread *thread, uint64_t select);
