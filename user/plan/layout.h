/* Finding out how many counters a PMU has, and who holds some of them. */
#pragma once

#include "plan/machine.h"

int layout_read(struct layout *layout, struct machine *machine, const struct pmu *pmu,
		struct error *err);

/* Takes in what an event of the plan does to the others: a pin, or an erratum. */
void layout_admit(struct layout *layout, const struct machine *machine,
		  const struct event_encoding *event);

/* One line for people; the caller frees it. */
char *layout_describe(const struct layout *layout, const struct machine *machine);
