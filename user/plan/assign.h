/* Whether a group of events gets counters, decided the way the kernel decides it. */
#pragma once

#include "event/event.h"

enum { GROUP_MAX_EVENTS = 32, LAYOUT_MAX_HELD = 16 };

/* One PMU's counters. */
struct layout {
	const struct pmu *pmu;
	int general;	/* counters; 0 if its events need none, like msr's */
	uint64_t fixed; /* a mask */
	int offcore;	/* response registers */
	bool ht_bug;	/* Sandy Bridge to Haswell with SMT: some events halve the counters */
	bool known;	/* or else the numbers are guesses */

	/* What is pinned, and so comes before every group: the NMI watchdog, and :D events. */
	struct counter_needs held[LAYOUT_MAX_HELD];
	size_t held_count;
};

/* A general counter is its number. */
enum { COUNTER_NONE = -1, COUNTER_FIXED = 64 };

/* Fills counters[], one for each event, if they all get one. */
bool assign_counters(const struct layout *layout, const struct event_encoding *const *events,
		     size_t count, int *counters);

/*
 * How many places earlier the same top-down member stands, or 0. The kernel takes a member only
 * once, but a hybrid CPU needs it in two columns: for P-cores alone, and added to the E-cores'.
 */
int repeated_member(const struct event_encoding *const *events, size_t index);
