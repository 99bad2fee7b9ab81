/* Setting the totals up, and adding tallies to them. */
#pragma once

#include "serve/totals.h"

/*
 * Starts zeroed totals, or changes the setup of some whose old setup is still valid. Events that
 * stay keep their totals, unless the grouping or the places change and with them every series.
 */
void totals_configure(struct totals *totals, const struct totals_setup *setup, uint64_t now);

/* Takes note of a PLACE_CPU tally, which is cheap. The series change at the next update. */
void totals_add(struct totals *totals, const struct tally *tally);

/* Adds the rows of what is pending, and opens, renames and expires series. */
void totals_update(struct totals *totals, uint64_t now);

/* Whether what has been added since the last update has many culprits for each victim. */
bool totals_are_crowded(const struct totals *totals);
