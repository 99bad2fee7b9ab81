/* The lines that tie a row's name to its parent's. */
#pragma once

#include "render/grid.h"

/* Levels from this one down share a bit of `trunks`. */
enum { TREE_LAST_BIT = 63 };

struct tree_position {
	int level;
	uint64_t trunks; /* bit n: a later row continues level n of the tree */
};

/* Begins the next cell with two columns for each level, or for the innermost most_levels. */
void tree_add_lines(struct grid *grid, enum style style, struct tree_position position,
		    int most_levels, bool utf8);
