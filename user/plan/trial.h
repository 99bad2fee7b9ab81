/* Trying groups out on the real machine, and remembering what came of it. */
#pragma once

#include "plan/pack.h"
#include "plan/plan.h"

struct trial {
	const struct pmu *pmu;
	struct plan_counter *counters;
	size_t count;
	int general;	/* the general counters that it takes */
	bool too_large; /* it failed for their number, so any group that takes as many would */
	enum trial_result result;
	int code;
};

struct trials {
	const struct plan_target *target;
	VEC(struct trial) earlier;
};

/* TRIAL_RUNS too where no trial is possible or needed. *code is a negative errno if refused. */
enum trial_result trials_run(struct trials *trials, const struct layout *layout,
			     const struct event_encoding *const *events, size_t count, int *code);

/* A pack_check_fn over a struct trials, for events that the kernel takes one by one. */
bool trials_check(void *context, const struct layout *layout,
		  const struct event_encoding *const *events, size_t count);
void trials_free(struct trials *trials);

/* The attributes with which an event is opened as member number `position` of a group. */
struct perf_event_attr member_attr(const struct event_encoding *event, size_t position);
