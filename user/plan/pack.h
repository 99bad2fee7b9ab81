/*
 * The planner proper: sets of events into as few bins as it can find. It reads and opens nothing.
 *
 * A bin becomes one group on each PMU that has some of its events, and must fit on all of them. So
 * the kinds of core of a hybrid CPU, or the boxes of an uncore unit, count the same events
 * together, and their counts can be added up.
 */
#pragma once

#include "plan/assign.h"

struct indexes {
	int *at;
	size_t len, cap;
};

bool indexes_have(const struct indexes *list, int index);

/* Appends index unless it is there. */
void indexes_add(struct indexes *list, int index);

struct pack_event {
	const struct event *event;
	int leader; /* the slots event that it needs in front of it, or -1 */
};

/* Events that belong in one bin. If they fit in none, they go wherever there is room. */
struct pack_set {
	struct indexes events;
	bool own_bin; /* it does not join the bin of another such set */
};

/* A further check of a group that fits the layout. */
typedef bool pack_check_fn(void *context, const struct layout *layout,
			   const struct event_encoding *const *events, size_t count);

struct pack_problem {
	VEC(struct pack_event) events;
	VEC(struct pack_set) sets;
	const struct layout *layouts; /* the PMUs to look at; an event's others are passed over */
	size_t layout_count;
	pack_check_fn *check; /* may be NULL */
	void *context;
};

struct bins {
	struct indexes *at; /* each has its leader first */
	size_t len, cap;
};

void pack(const struct pack_problem *problem, struct bins *bins);
void bins_free(struct bins *bins);

/* The first bin that has all of these events, or -1. */
int bins_find(const struct bins *bins, const struct indexes *events);

/* The event's encoding for one PMU, or NULL. */
const struct event_encoding *encoding_on(const struct event *event, const struct pmu *pmu);

/* A bin's group on one PMU; there is room for GROUP_MAX_EVENTS. Returns its size. */
size_t bin_group(const struct pack_problem *problem, const struct indexes *bin,
		 const struct pmu *pmu, const struct event_encoding **group);
