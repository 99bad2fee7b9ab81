/* From a tally to chosen and sorted rows, for stat, top and serve alike. */
#pragma once

#include "rows/row.h"

/* Refuses a sort key that names nothing in the plan. */
int report_check(const struct report_request *request, struct error *err);

/* Notes where the files stand of the cgroups that the rows may need. Call it before counting. */
void report_prepare(const struct report_request *request);

/* The plan's columns are matched to the tally's by position. */
void report_build(struct report *report, const struct report_request *request, struct tally *tally);
void report_free(struct report *report);

/* Gives a row of a lazy report its figures, unless it has them. This may read cgroup files. */
void report_fill(struct report *report, struct row *row);
