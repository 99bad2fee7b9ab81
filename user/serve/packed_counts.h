/* Counts that are kept for long. Most of their fields are 0 or repeat another, and take no room. */
#pragma once

#include "tally/aggregate.h"

/* NULL stands for zeros. Free one with free(). */
struct packed_counts;

/* Replaces *packed. */
void counts_pack(struct packed_counts **packed, const struct count *counts, size_t len);

/* len is what it was packed with. Returns counts. */
struct count *counts_unpack(const struct packed_counts *packed, struct count *counts, size_t len);
