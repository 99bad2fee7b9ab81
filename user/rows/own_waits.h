/*
 * A cell's cpu-wait-self is the time behind that very cgroup. For a row it is the time behind any
 * cgroup in the row, so these move the difference over from cpu-wait-neighbours.
 */
#pragma once

#include "rows/row.h"

/* Whether a cause of one of the row's cells is the row's own doing. */
bool cause_is_in_row(const struct report_request *request, struct cgroup *anchor,
		     const struct cause *cause);

/* For a flat row, to which this cell has just been added. */
void own_waits_of_cell(const struct report_request *request, struct row *row,
		       const struct cell *cell);

/* For every row of a tree. */
void own_waits_of_tree(struct rollup *rollup);
