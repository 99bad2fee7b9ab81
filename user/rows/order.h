/* Sorts the rows of a report, cuts them to the limit, and lays them out as a tree. */
#pragma once

#include "rows/row.h"

/* Or the index of a heading. Those below KEY_NAME are figures of a row's waits. */
enum { KEY_MAX = -7, KEY_P99, KEY_P50, KEY_WAITS, KEY_WAIT, KEY_NAME, KEY_CPU_TIME };

/* The key of this name that is no heading, or KEY_CPU_TIME. */
int order_key_named(const struct plan *plan, const char *name);

int order_key(const struct report *report);

/* Each row has its key by now. */
void order_rows(struct report *report);
