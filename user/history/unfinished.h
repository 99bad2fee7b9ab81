/*
 * What has been read of an interval that has not ended, as when a scrape comes between two ticks.
 * It waits as a block, which is a hundredth of a tally's size.
 */
#pragma once

#include "history/stored_block.h"
#include "tally/feed.h"

/* A zeroed one is empty. */
struct unfinished {
	struct stored_block block;
	uint64_t start_ns, end_ns, elapsed_ns, wall_offset_ns;
	VEC(struct cgroup *) held; /* the block has only their ids */
};

/* Adds what it has to tally, which is by PLACE_CPU, and then keeps that sum. */
void unfinished_keep(struct unfinished *unfinished, const struct feed *feed, struct tally *tally);

/* Adds what it has to tally, and is then empty. */
void unfinished_take(struct unfinished *unfinished, const struct feed *feed, struct tally *tally);
void unfinished_free(struct unfinished *unfinished);
