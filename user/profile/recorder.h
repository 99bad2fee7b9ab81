/* From samples and waits to the stacks of a profile. */
#pragma once

#include "base/pointer_map.h"
#include "profile/profile.h"
#include "symbol/symbolizer.h"

#define RECORDER_CPU_WAIT "[waiting for a CPU]"

/* It must not move. */
struct recorder {
	struct profile *profile;
	struct symbolizer symbolizer;
	struct frame *unknown;
	struct frame *cpu_wait;	    /* NULL unless waits for a CPU are to have stacks */
	struct pointer_map replies; /* the frames that name servers */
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

/* The leaf of the waits for a server. It keeps the name that its key first came with. */
struct frame *recorder_reply_frame(struct recorder *recorder, uint64_t key, const char *server);

/* Off the CPU, the period is the time asleep, and a wait that has none is no sample. */
struct recorded {
	uint64_t samples, period, cpu_wait_ns;
	uint64_t idle_ns;    /* a part of the period */
	struct frame *reply; /* what the rest of it waited for, or NULL */
};

void recorder_count(struct recorder *recorder, struct stack *stack, struct recorded counts);

/* Names the frames, and seals the profile. */
void recorder_finish(struct recorder *recorder);

/* Accepts a zeroed one. The profile must still exist. */
void recorder_free(struct recorder *recorder);
