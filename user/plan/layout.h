/* Finding out how many counters a PMU has, and who holds some of them. */
#pragma once

#include "plan/machine.h"

int layout_read(struct layout *layout, struct machine *machine, const struct pmu *pmu,
		struct error *err);

/* Reserves a counter for the event if it is pinned, so that no group is planned onto it. */
void layout_reserve(struct layout *layout, const struct event_encoding *event);

/* One line for people; the caller frees it. */
char *layout_describe(const struct layout *layout, const struct machine *machine);
