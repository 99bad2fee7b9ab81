/* Profiles written out as text. */
#pragma once

#include "profile/profile.h"

struct stacks {
	struct cgroup_tree *tree;
	struct profile profile;
};

void stacks_init(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

/*
 * chain is "main libc:qsort compare", from the outermost; the dso is "app" unless it is given, and
 * "[kernel]" is the kernel. cgroup is a name below the root. Each sample weighs `period`.
 */
void stacks_add(struct stacks *stacks, const char *cgroup, const char *comm, const char *chain,
		uint64_t samples, uint64_t period);
