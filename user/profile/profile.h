/* The distinct stacks that were sampled, and how often. Every view is computed from these. */
#pragma once

#include "cgroup/tree.h"
#include "symbol/frame_table.h"

#define PROFILE_MERGED "[merged stacks]"
#define PROFILE_REPLY "[reply]" /* the dso of the frames that name a server */

struct weight {
	uint64_t samples;
	uint64_t period;   /* the events that those samples stand for */
	uint64_t baseline; /* the same in an earlier profile, in its own unit */
};

struct stack {
	UT_hash_handle hh;
	struct weight weight;
	struct weight idle;   /* the part of that in which it waited for work or a timer */
	uint64_t cpu_wait_ns; /* that followed its blocking, or its preemption */
	/* The rest is the key. */
	struct cgroup *cgroup;
	const char *comm;
	enum stack_end end;
	uint32_t depth;
	struct frame *frames[]; /* the leaf first */
};

struct cpu_wait {
	const struct cgroup *cgroup;
	uint64_t ns;
	UT_hash_handle hh;
};

/* Zero it, and call profile_init(). */
struct profile {
	const char *event, *unit; /* borrowed; unit is "ns" or "" */
	const char *host;	  /* borrowed; may be NULL */
	const char *baseline;	  /* the name of the profile that it is compared with, or NULL */
	bool fixed_period;	  /* every sample weighs the same */
	bool off_cpu;		  /* a sample is a wait, and its period the time blocked */
	bool stacks_of_cpu_waits; /* and the time waiting for a CPU, under a frame that says so */
	bool exhaustive;	  /* every event is a sample, so shares are exact */
	double baseline_samples;  /* 0 if that is not known */
	uint64_t start_ns;	  /* since the Unix epoch */
	uint64_t duration_ns;
	uint64_t lost, throttles;
	struct weight total;
	VEC(struct stack *) stacks;
	struct frame_table table;

	/* Set by profile_seal(). */
	struct weight truncated, shallow, merged;
	struct cpu_wait *cpu_waits;

	struct stack *stack_index;
	struct frame *merged_frame;
	size_t stack_bytes, stack_bytes_max;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
	sum->samples += more.samples;
	sum->period += more.period;
	sum->baseline += more.baseline;
}

static inline double weight_percent(struct weight part, struct weight whole)
{
	return whole.period ? 100.0 * (double)part.period / (double)whole.period : 0;
}

static inline double weight_baseline_percent(struct weight part, struct weight whole)
{
	return whole.baseline ? 100.0 * (double)part.baseline / (double)whole.baseline : 0;
}

/* In points of percent. */
static inline double weight_change(struct weight part, struct weight whole)
{
	return weight_percent(part, whole) - weight_baseline_percent(part, whole);
}

/* Its stacks and frames get about this much memory. It owns all that these functions return. */
void profile_init(struct profile *profile, size_t max_bytes);
void profile_free(struct profile *profile);

/* A frame that is no code, with a name such as "[waiting for a CPU]". Each call makes another. */
struct frame *profile_add_marker(struct profile *profile, const char *name);

/*
 * Finds the stack, or adds it with no weight and holds its cgroup for good. As memory runs out, a
 * new stack keeps only its leaf, below merged_frame, and at last not even that.
 */
struct stack *profile_stack(struct profile *profile, struct cgroup *cgroup, const char *comm,
			    enum stack_end end, struct frame *const *frames, size_t depth);
void profile_count(struct profile *profile, struct stack *stack, struct weight weight);

/* Takes memory from the stacks' share, for something else that grows with them, if it is there. */
bool profile_reserve(struct profile *profile, size_t bytes);

/*
 * Drops the stacks that have no weight or whose cgroup was set to NULL, and sums up the others.
 * Call it again after any change.
 */
void profile_seal(struct profile *profile);

/* Puts the frames of inlined functions into the stacks, which may move. */
void profile_expand_inlines(struct profile *profile);

/* The time that threads of this cgroup, or with NULL of any, waited for a CPU. */
uint64_t profile_cpu_wait(const struct profile *profile, const struct cgroup *cgroup);
