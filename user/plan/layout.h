/* Finding out how many counters a PMU has, and who holds some of them. */
#pragma once

#include "plan/machine.h"

int layout_read(struct layout *layout, struct machine *machine, const struct pmu *pmu,
		struct error *err);

/* Takes in an event of the plan. If it is pinned, the others have a counter less. */
void layout_admit(struct layout *layout, const struct event_encoding *event);

/* One line for people; the caller frees it. */
char *layout_describe(const struct layout *layout, const struct machine *machine);
