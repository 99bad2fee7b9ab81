/*
 * Prometheus counts a series from its first sample, so whatever that sample holds is never in an
 * increase(). A counter that is new to a scraper is therefore first given as it stood at that
 * scraper's previous page, with the time of that page. This remembers the previous page.
 */
#pragma once

#include <stdbool.h>

#include "base/pointer_map.h"
#include "base/vec.h"

/* All bits 0 is 0 in either. */
union sample_value {
	uint64_t count;
	double real;
};

struct baseline {
	uint64_t counter; /* a hash of what it counts, which stays when its labels change */
	uint64_t labels;  /* differs once they have changed */
	union sample_value value;
};

/* One scraper's. A zeroed one knows no previous page, and changes nothing on the first. */
struct baselines {
	VEC(struct baseline) previous, current; /* in the order of their pages */
	size_t next;				/* the previous one that is likely to come next */
	struct pointer_map by_counter;		/* of the previous ones; filled when that fails */
	uint64_t previous_ms, current_ms;	/* since 1970; 0 if there is no such page */
	uint64_t epoch;
};

/* Pages of two epochs are not compared: a counter that only the later has may be old. */
void baselines_start_page(struct baselines *baselines, uint64_t epoch, uint64_t wall_ms);
void baselines_end_page(struct baselines *baselines);
void baselines_free(struct baselines *baselines);

/*
 * Notes a counter of the current page. If it is new, or has new labels, this replaces its value
 * and returns the time to give with it, in milliseconds since 1970. Otherwise it returns 0.
 */
uint64_t baselines_pass(struct baselines *baselines, struct baseline *sample);

/* Notes a counter that may have counted, and is not on the current page. It will not be new. */
void baselines_withhold(struct baselines *baselines, uint64_t counter);
