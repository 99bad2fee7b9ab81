/* A row's counts in the columns that already include descendants, and so cannot simply be added. */
#pragma once

#include "rows/row.h"

/* The row's counts, one per column. The first call may read cgroup files. */
const struct count *row_counts(struct report *report, struct row *row);

/* Makes zeroed counts those of a cgroup that was not there, so that its files' totals are 0. */
void subtree_without_growth(const struct report *report, struct count *counts);
