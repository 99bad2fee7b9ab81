/* Sums blocks of one segment into one block by socket, in memory that a few parts bound. */
#pragma once

#include "history/block.h"
#include "history/store.h"

struct record_list {
	struct record **at;
	size_t len, cap;
};

/* The tree has the blocks' cgroups, by id. Those that are damaged are left out, and marked. */
struct sum_source {
	struct store *store;
	struct segment *segment;
	struct cgroup_tree *tree;
	struct record_list blocks;
};

/* Adds the sum to the batch and fills span, which is zeroed if no block was good. */
void sum_blocks(const struct sum_source *source, struct batch *batch, struct block_span *span);
