/* The events that have no counter. A row's figure for each is summed from the causes in its cells.
 */
#pragma once

#include "rows/row.h"

/* Gives each row its cells that have waits, and its derived counts. */
void derive_rows(struct report *report);

/* The same for a task's row, which has its cells already. */
void derive_task_row(const struct report *report, struct row *row);

/* Whether the culprit of a cause in one of the row's cells is in the row too. */
bool cause_is_in_row(const struct report_request *request, struct cgroup *anchor,
		     const struct cause *cause);
