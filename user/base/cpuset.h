/* Sets of CPU numbers. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { CPUSET_MAX = 8192 }; /* the most CPUs that Linux can be built for */

struct cpuset {
	uint64_t bits[CPUSET_MAX / 64];
};

#define cpuset_each(cpu, set) \
	for (int(cpu) = cpuset_next(set, 0); (cpu) >= 0; (cpu) = cpuset_next(set, (cpu) + 1))

static inline bool cpuset_has(const struct cpuset *set, int cpu)
{
	return cpu >= 0 && cpu < CPUSET_MAX && (set->bits[cpu / 64] >> (cpu % 64) & 1);
}

static inline void cpuset_add(struct cpuset *set, int cpu)
{
	set->bits[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

static inline void cpuset_remove(struct cpuset *set, int cpu)
{
	set->bits[cpu / 64] &= ~(UINT64_C(1) << (cpu % 64));
}

/* The lowest member that is at least `from`, or -1. */
int cpuset_next(const struct cpuset *set, int from);
int cpuset_count(const struct cpuset *set);
bool cpuset_equal(const struct cpuset *a, const struct cpuset *b);
void cpuset_and(struct cpuset *set, const struct cpuset *other);
void cpuset_or(struct cpuset *set, const struct cpuset *other);

/* Reads the kernel's list form, "0-3,8". Empty text is the empty set. Returns 0 or -EINVAL. */
int cpuset_parse(struct cpuset *set, const char *text);

/* The list form; the caller frees it. */
char *cpuset_format(const struct cpuset *set);

/* The CPUs that the caller may run on, and those of a task; 0 is the caller. -1 and errno. */
int cpuset_get_affinity(struct cpuset *set);
int cpuset_set_affinity(pid_t task, const struct cpuset *set);
