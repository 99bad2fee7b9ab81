/* Which rows a report has, and the counts of each. */
#pragma once

#include "rows/row.h"

/* Adds the rows in no order, with their counters summed. */
void choose_rows(struct report *report);
