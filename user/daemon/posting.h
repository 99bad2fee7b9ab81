/* The part of a ledger that decides which accounts there are. For ledger.c alone. */
#pragma once

#include "daemon/ledger.h"

/* Adds the pending tally to the accounts, and opens, renames and closes them. */
void posting_run(struct ledger *ledger, uint64_t now);

/* Closes the accounts of the cgroups that the selection or the depth leave out. */
void posting_drop_unwanted(struct ledger *ledger);

/* The most series that one account has in one place. */
size_t posting_series_per_place(const struct ledger *ledger);
