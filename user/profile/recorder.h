/* From samples to the stacks of a profile and, at the end, from addresses to names. */
#pragma once

#include "profile/profile.h"
#include "symbol/processes.h"

/* Frames of a user stack. Frame pointers are also held to kernel.perf_event_max_stack. */
enum { RECORDER_MAX_DEPTH = 512 };

/* It must not move. */
struct recorder {
	struct profile *profile;
	struct binaries binaries;
	struct processes processes; /* for whoever reads the kernel's records to keep current */
	struct module *kernel, *unknown, *foreign, *unreadable;
	char *kallsyms; /* as it was at the start */
	size_t kallsyms_len;
	VEC(struct frame *) frames;
};

/* The arguments are borrowed. */
void recorder_init(struct recorder *recorder, struct profile *profile, const char *procfs,
		   const struct strings *debug_dirs);

/* Finds or adds the sample's stack, and leaves the counting to the caller. */
struct stack *recorder_add(struct recorder *recorder, struct cgroup *cgroup,
			   const struct sample *sample);

/* Seals the profile and names its frames. */
void recorder_finish(struct recorder *recorder);

/* Accepts a zeroed one. The profile must still exist. */
void recorder_free(struct recorder *recorder);
