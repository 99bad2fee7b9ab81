/* The plan's counters as perf events on each CPU. */
#pragma once

#include "tally/source.h"

/*
 * What BPF knows without a perf event. Such a counter is never opened, which also spares the kernel
 * the work of counting each switch a second time.
 */
enum stand_in { STAND_IN_NONE, STAND_IN_CLOCK, STAND_IN_SWITCHES };

/* One counter of the plan, in the order in which a snapshot numbers them. */
struct counter {
	const struct plan_group *group;
	const struct plan_counter *planned;
	int leader; /* whose times it shares: itself, another counter, or -1 for software */
	enum stand_in stand_in;
	bool tried;
	int refusal; /* the -errno of its first opening, after which it is left out; or 0 */
};

struct counter_set {
	VEC(struct counter) counters;
	int cpu_limit;
	int *fds; /* per CPU: one for each counter and then the sentinel; -1 where not open */
};

void counter_set_init(struct counter_set *set, const struct plan *plan, int cpu_limit,
		      bool use_stand_ins);
void counter_set_free(struct counter_set *set);

/* Fails only if the CPU can count nothing: -ENODEV says that it is offline. */
int counter_set_open_cpu(struct counter_set *set, int cpu, struct error *err);
void counter_set_close_cpu(struct counter_set *set, int cpu);

/* Takes it that groups with no CPU yet will open as planned, when one of theirs comes online. */
void counter_set_expect_later(struct counter_set *set);

/* -1 if it is not open there. */
int counter_set_fd(const struct counter_set *set, int cpu, size_t counter);

/* Whether the CPU's events have stopped for good, as they do when it goes offline. */
bool counter_set_frozen(const struct counter_set *set, int cpu);

/* Gives a reason to each column of which no counter could be opened. */
void counter_set_mark_unsupported(const struct counter_set *set, struct columns *columns);

static inline bool counter_is_software(const struct counter *counter, uint64_t config)
{
	return counter->planned->attr.type == PERF_TYPE_SOFTWARE &&
	       counter->planned->attr.config == config;
}

static inline bool counter_counts_switches(const struct counter *counter)
{
	return counter_is_software(counter, PERF_COUNT_SW_CONTEXT_SWITCHES) &&
	       !counter->planned->attr.exclude_kernel;
}

static inline bool counter_is_time(const struct counter *counter)
{
	return counter_is_software(counter, PERF_COUNT_SW_CPU_CLOCK) ||
	       counter_is_software(counter, PERF_COUNT_SW_TASK_CLOCK);
}
