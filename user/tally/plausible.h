/* Notices a PMU that counts nonsense, as some hypervisors' do. */
#pragma once

#include "plan/columns.h"
#include "tally/aggregate.h"

/* One per column; start it zeroed. */
struct plausibility {
	struct count busy; /* what all cgroups have counted since the last verdict */
	bool warned;
};

/* Warns, once, if cycles or instructions come at a rate that no running CPU has, or if an event
 * that every running CPU has stays at 0. */
void plausibility_check(struct plausibility *state, const struct column *column);
