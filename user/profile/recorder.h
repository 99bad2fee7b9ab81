/* From samples and waits to the stacks of a profile. */
#pragma once

#include "profile/profile.h"
#include "symbol/symbolizer.h"

#define RECORDER_CPU_WAIT "[waiting for a CPU]"

/* It must not move. */
struct recorder {
	struct profile *profile;
	struct symbolizer symbolizer;
	struct frame *unknown;
	struct frame *cpu_wait; /* NULL unless waits for a CPU are to have stacks */
	VEC(struct frame *) frames;
};

/* The arguments are borrowed. */
void recorder_init(struct recorder *recorder, struct profile *profile,
		   const struct symbolizer_options *options);

/* These find or add a stack, and leave the counting to the caller. */
struct stack *recorder_add(struct recorder *recorder, struct cgroup *cgroup,
			   const struct sample *sample);

/* A user stack, which may be empty, for recorder_add_wait(). */
struct stack *recorder_add_user_stack(struct recorder *recorder, struct cgroup *cgroup,
				      const struct sample *sample);

/* The sample's kernel frames, as called by a user stack. With NULL, that is no longer known. */
struct stack *recorder_add_wait(struct recorder *recorder, struct cgroup *cgroup,
				const struct sample *sample, const struct stack *user);

/* Off the CPU, the period is the time blocked, and a wait that has none is no sample. */
void recorder_count(struct recorder *recorder, struct stack *stack, uint64_t samples,
		    uint64_t period, uint64_t cpu_wait_ns);

/* Names the frames, and seals the profile. */
void recorder_finish(struct recorder *recorder);

/* Accepts a zeroed one. The profile must still exist. */
void recorder_free(struct recorder *recorder);
