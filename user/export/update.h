/* The part of a ledger that decides which accounts there are. For ledger.c alone. */
#pragma once

#include "count/rollup.h"
#include "export/totals.h"

/*
 * Adds a rollup to the accounts, and opens, renames and closes them. `places` has the ledger's
 * index for each of the rollup's, and `room` is the number of open places that the cap allows.
 */
void posting_run(struct ledger *ledger, const struct rollup *rollup, const size_t *places,
		 size_t room, uint64_t now);

/* Closes the accounts of the cgroups that the selection or the depth leave out. */
void posting_drop_unwanted(struct ledger *ledger);
