/* The distinct stacks that were sampled, and how often. Every view is computed from these. */
#pragma once

#include "cgroup/tree.h"
#include "symbol/frame_table.h"

struct weight {
	uint64_t samples;
	uint64_t period; /* the events that those samples stand for */
};

enum stack_end {
	STACK_WHOLE,
	STACK_TRUNCATED, /* it is known to go on */
	STACK_SHALLOW,	 /* frame pointers led to no caller at all */
};

struct stack {
	UT_hash_handle hh;
	struct weight weight;
	/* The rest is the key. */
	struct cgroup *cgroup;
	const char *comm;
	enum stack_end end;
	uint32_t depth;
	struct frame *frames[]; /* the leaf first */
};

struct profile {
	const char *event, *unit; /* borrowed; unit is "ns" or "" */
	bool fixed_period;	  /* every sample weighs the same */
	uint64_t start_ns;	  /* since the Unix epoch */
	uint64_t duration_ns;
	uint64_t lost, throttles;
	struct weight total;
	uint64_t truncated, shallow; /* samples; set by profile_seal() */
	VEC(struct stack *) stacks;
	struct frame_table table;

	struct stack *stack_index;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

static inline double weight_percent(struct weight part, struct weight whole)
{
	return whole.period ? 100.0 * (double)part.period / (double)whole.period : 0;
}

/* A zeroed profile is empty. It owns all that these functions return. */
void profile_free(struct profile *profile);

/* Finds the stack, or adds it with no weight and holds its cgroup for good. depth is at least 1. */
struct stack *profile_stack(struct profile *profile, struct cgroup *cgroup, const char *comm,
			    enum stack_end end, struct frame *const *frames, size_t depth);
void profile_count(struct profile *profile, struct stack *stack, struct weight weight);

/* Ends the adding of stacks. Drops those whose cgroup was set to NULL, and sums up the others. */
void profile_seal(struct profile *profile);
