/* Which rows get a series: the cap on their number, and how long one outlives its cgroup. */
#pragma once

#include "serve/totals.h"

/*
 * Adds each row to its series, and opens, renames and closes series. `places` has the totals' index
 * for each place of the report's tally.
 */
void admission_run(struct totals *totals, struct report *report, const size_t *places,
		   uint64_t now);

/* Closes the series of the cgroups that the selection or the depth leave out. */
void admission_drop_unwanted(struct totals *totals);
