/*
 * Finds the symbols of a few addresses in one pass over a table of any size and order. A symbol
 * costs the logarithm of the number of addresses, however many of them it covers.
 */
#pragma once

#include "base/vec.h"

#include <stdint.h>

struct symbol {
	uint64_t start, end;
	uint64_t rank;	  /* above 0; among symbols that cover an address, the highest wins */
	const char *name; /* borrowed; NULL if only the start is known */
	const char *dso;  /* borrowed; NULL unless it differs from the module's */
};

/* Start with a zeroed one. Every lookup_add_address() comes before the first lookup_add(). */
struct lookup {
	VEC(uint64_t) addresses;
	struct symbol *best; /* a segment tree over the sorted addresses */
};

void lookup_add_address(struct lookup *lookup, uint64_t address);
void lookup_add(struct lookup *lookup, const struct symbol *symbol);

/* NULL if nothing covered the address, or it was not wanted. */
const struct symbol *lookup_find(const struct lookup *lookup, uint64_t address);
void lookup_free(struct lookup *lookup);
