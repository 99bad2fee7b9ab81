/* The distinct stacks that were sampled, and how often. Every view is computed from these. */
#pragma once

#include "base/hash.h"
#include "base/vec.h"
#include "cgroup/tree.h"

enum { PROFILE_NAME_MAX = 4096 }; /* bytes; longer names are cut */

struct weight {
	uint64_t samples;
	uint64_t period; /* the events that those samples stand for */
};

enum module_kind { MODULE_UNKNOWN, MODULE_KERNEL, MODULE_FILE, MODULE_JIT };

/*
 * Somewhere that code lives. Here and below, strings come from profile_intern(), so that equal
 * names are equal pointers. All of them are untrusted.
 */
struct module {
	enum module_kind kind;
	const char *path;
	const char *build_id; /* in hex, or NULL */
	const char *problem;  /* why its frames have no names, or NULL */
	uint64_t samples;     /* with a frame in it; set by profile_seal() */
	size_t index;
	VEC(struct frame *) frames;
};

struct frame {
	struct module *module;
	uint64_t address; /* for MODULE_FILE, an offset in the file */
	const char *dso, *symbol;
	const char *label; /* the symbol or, if that is unknown, "[dso]" */
	size_t index;
	UT_hash_handle hh;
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
	VEC(struct module *) modules;
	struct frame *frames;

	struct stack *stack_index;
	struct interned *names;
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

const char *profile_intern(struct profile *profile, const char *text);
struct module *profile_add_module(struct profile *profile, enum module_kind kind, const char *path);

/* A new frame's symbol is "[unknown]", and its dso the last part of the module's path. */
struct frame *profile_frame(struct profile *profile, struct module *module, uint64_t address);

/* A NULL dso leaves that as it is. */
void profile_name_frame(struct profile *profile, struct frame *frame, const char *symbol,
			const char *dso);

/* Finds the stack, or adds it with no weight and holds its cgroup for good. depth is at least 1. */
struct stack *profile_stack(struct profile *profile, struct cgroup *cgroup, const char *comm,
			    enum stack_end end, struct frame *const *frames, size_t depth);
void profile_count(struct profile *profile, struct stack *stack, struct weight weight);

/* Ends the adding of stacks. Drops those whose cgroup was set to NULL, and sums up the others. */
void profile_seal(struct profile *profile);
