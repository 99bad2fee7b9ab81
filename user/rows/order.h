/* Sorts the rows of a report, cuts them to the limit, and lays them out as a tree. */
#pragma once

#include "rows/row.h"

enum { KEY_NAME = -2, KEY_CPU_TIME = -1 }; /* or the index of a heading */

int order_key(const struct report *report);

/* Each row has its key by now. */
void order_rows(struct report *report);
