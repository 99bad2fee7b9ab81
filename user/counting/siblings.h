/* The user-space half of bpf/siblings.bpf.h: which CPUs are the two threads of a core. */
#pragma once

#include "counting/count_program.h"

/* Gives up sibling-time unless some core has two threads, both of them among `cpus`. */
void siblings_check(struct columns *columns, const char *sysfs, const struct cpuset *cpus);

/* Call it for a CPU that is online, before it is counted. */
void siblings_pair(const struct count_program *program, const char *sysfs, int cpu);

/*
 * Moves to its own CPU what a thread charged for the other, and marks where time is missing, as it
 * is beside a thread that is online and not counted.
 */
void siblings_place(const struct count_program *program, const struct cpuset *online,
		    const struct cpuset *counted, struct snapshot *snapshot);
