/* What is exported of one series' lost time in one place. Times are nanoseconds. */
#pragma once

#include "rows/causes.h"

enum { CPU_CAUSES = 5, EXPORTED_CULPRITS = 3 };

/* The most Prometheus series that one of these makes for its waits for a CPU. */
enum { WAIT_TOTALS_SERIES = 2 * CPU_CAUSES + EXPORTED_CULPRITS };

struct exported_culprit {
	enum reason reason;
	char *name, *title; /* as in struct row_cause */
	char *labels;	    /* spelled for Prometheus */
	uint64_t wait;	    /* since it took the slot */
	double harm; /* a moving average of the share of the time for which it held the victim */
};

/* The time behind the series' own tasks is not in by_reason. */
struct cpu_totals {
	uint64_t by_reason[REASON_CPU_UNKNOWN + 1], own;
};

/* A zeroed one is empty. */
struct wait_totals {
	struct cpu_totals cpu, long_cpu;
	uint64_t others[REASON_COUNT];

	/* Of the other reasons, and then of the CPU. NULL while a slot is free. */
	struct exported_culprit *culprits[2][EXPORTED_CULPRITS];

	struct lean_reason *lean; /* by reason; NULL until lean_trim() needs it */
};

/* The labels of a reason. The caller frees them. */
char *wait_totals_spell_reason(enum reason reason);

/* Adds a row's waits over a span of this many seconds. */
void wait_totals_add(struct wait_totals *totals, const struct row_waits *waits, double seconds);

/* Lets that many seconds pass, before their waits are added. Frees the slots of the harmless. */
void wait_totals_age(struct wait_totals *totals, double seconds);

/* Sets a reason's totals to 0, and frees its culprits' slots. */
void wait_totals_forget(struct wait_totals *totals, enum reason reason);
void wait_totals_free(struct wait_totals *totals);
