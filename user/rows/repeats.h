/* -r: the mean of several runs, and how far they spread. */
#pragma once

#include "rows/report.h"

struct repeats;

/* request is copied, and what it points to must outlive the repeats. */
struct repeats *repeats_new(const struct report_request *request, enum place_kind places);
void repeats_free(struct repeats *repeats);

/* Adds one run. A path is one row, even if each run makes its cgroup anew. */
void repeats_add(struct repeats *repeats, struct tally *run);

/* As report_build(), and valid until the next run is added. */
void repeats_report(struct repeats *repeats, struct report *report);
