/* One CPU's counter registers, which grow with virtual time. */
#pragma once

#include "vm/pmu/rates.h"

enum { GENERAL = 8, FIXED = 4, SLOTS = GENERAL + 3, COUNTERS = GENERAL + FIXED };

struct counter {
	uint64_t value;
	double fraction; /* of an event, not yet in the value */
	double rate;	 /* per nanosecond; 0 while it is off */
	bool interrupts;
};

struct pmu {
	struct thread thread;
	bool in_kernel;
	struct counter counters[COUNTERS]; /* the general ones, then the fixed ones */
	uint64_t select[GENERAL], fixed_control, global_control, overflowed, extra[4];
	double slots_by_share[SHARES]; /* PERF_METRICS, before it is rounded */
	bool interrupt_due;
	int64_t now_ns; /* up to which the counters have been advanced */
};

/* Call the first before a change to the registers or to a thread, and the second after it. */
void pmu_advance(struct pmu *pmu, int64_t now_ns);
void pmu_set_rates(struct pmu *pmu);

/* When an interrupt will be due if nothing changes; INT64_MAX for never. */
int64_t pmu_next_interrupt(const struct pmu *pmu);

/* False for a register that is not the PMU's. */
bool pmu_access_msr(struct pmu *pmu, uint32_t msr, uint64_t *value, bool write);
uint64_t pmu_rdpmc(const struct pmu *pmu, uint32_t index);
