/* A block as it was read from a store, and checked. */
#pragma once

#include "history/block.h"
#include "history/store.h"

/* Start with a zeroed one, which can be read into many times. */
struct stored_block {
	struct bytes head;
	struct parts parts; /* those that are not needed may be dropped before they are read */
	struct bytes body;  /* those parts, one after the other */
};

/* These return false if the block is damaged or gone, and mark its record as lost. */
bool stored_block_read_head(struct stored_block *block, struct store *store,
			    struct segment *segment, struct record *record);
bool stored_block_read_parts(struct stored_block *block, struct store *store,
			     struct segment *segment, struct record *record);

/* Adds its CPUs and its cells. Returns as part_add() does. */
int block_add(struct table_coder *coder, const struct stored_block *block,
	      struct block_target *target);
void stored_block_free(struct stored_block *block);
