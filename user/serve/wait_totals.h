/* What is exported of one series' waits for a CPU in one place. Times are nanoseconds. */
#pragma once

#include "rows/causes.h"

enum { EXPORTED_CAUSES = BLAME_UNKNOWN + 1, EXPORTED_CULPRITS = 3 };

/* The most Prometheus series that one of these makes. */
enum { WAIT_TOTALS_SERIES = 2 * EXPORTED_CAUSES + EXPORTED_CULPRITS };

struct exported_culprit {
	char *name, *title; /* as in struct row_cause */
	char *labels;	    /* spelled for Prometheus; NULL while the slot is free */
	uint64_t wait;	    /* since it took the slot */
	double harm; /* a moving average of the share of the time for which it held the victim */
};

/* A zeroed one is empty. */
struct wait_totals {
	uint64_t wait[EXPORTED_CAUSES], long_wait[EXPORTED_CAUSES]; /* by enum blame_kind */
	struct exported_culprit culprits[EXPORTED_CULPRITS];
};

/* Adds a row's waits over a span of this many seconds. */
void wait_totals_add(struct wait_totals *totals, const struct row_waits *waits, double seconds);

/* Lets that many seconds pass, before their waits are added. Frees the slots of the harmless. */
void wait_totals_age(struct wait_totals *totals, double seconds);
void wait_totals_free(struct wait_totals *totals);
