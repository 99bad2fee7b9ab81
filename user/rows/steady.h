/* For a live view: rows whose sort keys are close keep the order that they had. */
#pragma once

#include "rows/row.h"

/* Starts zeroed. */
struct steady_order {
	struct steady_rank *ranks; /* sorted by their row's identity */
	size_t len;
	int key; /* the heading that they were sorted by */
	bool reverse;
};

/*
 * Replaces each row's key with one that gives the steady order, and remembers that order. No row
 * is left below one whose key is clearly lower. `key` is the index of a heading.
 */
void steady_order_apply(struct steady_order *order, struct report *report, int key);
void steady_order_free(struct steady_order *order);
