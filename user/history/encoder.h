/* Turns a feed's intervals into records, and decides where stretches and segments begin. */
#pragma once

#include "history/block.h"
#include "history/limits.h"
#include "tally/feed.h"

/* A cgroup as the segment has it. */
struct named {
	uint64_t serial;
	const char *path; /* only compared */
	unsigned int version;
	bool settled, removed;
};

/* Start with the first four members. They may change, the feed's only with encoder_restart(). */
struct encoder {
	const struct feed *feed;
	uint64_t interval_ns;
	struct store_limits limits;
	const char *boot; /* NULL for that of this machine */

	struct segment_id id; /* of the last batch */
	bool in_stretch;
	uint64_t wall_offset_ns;
	struct cpuset known;
	struct segment_fill segment;
	VEC(struct named) named; /* by serial */
};

/* Fills an empty batch with one interval, a tally by PLACE_CPU, and seals it. Its block is last. */
void encoder_add(struct encoder *encoder, const struct tally *tally, struct batch *batch);

/* Adds the description that a stretch would have now. */
void encoder_describe(const struct encoder *encoder, const struct block_span *span,
		      struct batch *batch);

/* Makes the next interval begin a stretch. */
void encoder_restart(struct encoder *encoder);
void encoder_free(struct encoder *encoder);
