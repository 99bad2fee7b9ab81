/* The user-space half of bpf/siblings.bpf.h: which CPUs are the two threads of a core. */
#pragma once

#include "counting/count_program.h"

/* The CPU that is online on the same core, or -1. */
int siblings_other_thread(const char *sysfs, int cpu);

/* Why sibling-time cannot be counted on these CPUs; NULL if they have both threads of a core. */
const char *siblings_obstacle(const char *sysfs, const struct cpuset *cpus);

/* Gives it up if so, or else warns if it is asked for in a virtual machine. */
void siblings_check(struct columns *columns, const char *sysfs, const struct cpuset *cpus);

/* The first hardware counter of all instructions, or -1. */
int siblings_instructions(const struct counter_set *set, const struct columns *columns);

/* Call it for a CPU that is online, before it is counted. */
void siblings_pair(const struct count_program *program, const char *sysfs, int cpu);

/*
 * Moves to its own CPU what a thread charged for the other, and marks where time is missing, as it
 * is beside a thread that is online and not counted.
 */
void siblings_place(const struct count_program *program, const struct cpuset *online,
		    const struct cpuset *counted, struct snapshot *snapshot);
