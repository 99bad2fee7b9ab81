/* What `serve --lean` leaves out, so that a quiet container has only a few series. */
#pragma once

#include "cgroup/labels.h"
#include "plan/columns.h"
#include "serve/wait_totals.h"

/* Of the default events. */
bool lean_keeps_column(const struct column *column);

/* Whether the cgroup only groups workloads, supports one, or is a part of one. */
bool lean_hides_cgroup(const struct labels *labels);

/*
 * After a span of this many seconds was added: forgets each reason that has cost little of late.
 * Its counters are not exported while they are 0, and start again with the span in which it
 * matters.
 */
void lean_trim(struct wait_totals *totals, double seconds);
