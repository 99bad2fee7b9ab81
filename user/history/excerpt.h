/*
 * What a saved file takes of one segment: some of its blocks, with the cells of a selection, and
 * only the names that those need.
 */
#pragma once

#include "history/cover.h"
#include "history/stored_block.h"
#include "history/stored_tree.h"

/* Start with the first three members, which are borrowed. The segment's stretch is described. */
struct excerpt {
	struct store *store;
	struct segment *segment;
	const struct selection_request *request; /* NULL for every cgroup */

	bool matched; /* the selection has chosen a cgroup */

	/* Private. */
	struct stored_tree cgroups;
	struct pointer_map needed; /* by id; the items mean nothing */
	struct block_writer writer;
	uint64_t start_ns;
	size_t room;
};

int excerpt_begin(struct excerpt *excerpt, struct error *err);
void excerpt_end(struct excerpt *excerpt);

/* Adds the next block to the batch, unless it is damaged. */
int excerpt_block(struct excerpt *excerpt, struct record *block, struct batch *batch,
		  struct error *err);

/* After all the blocks: adds what they need of a record of names. */
void excerpt_names(struct excerpt *excerpt, struct record *record, struct batch *batch);
