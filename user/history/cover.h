/* Which blocks answer for a window of time: every interval in it once, from as few as may be. */
#pragma once

#include "history/store.h"
#include "tally/feed.h"

/* Records stay where they are until the store is refreshed. */
struct piece {
	struct segment *segment;
	struct record *record;
};

struct pieces {
	struct piece *at;
	size_t len, cap;
};

/*
 * Appends the blocks for a window, oldest first. A summed block that is only partly in it is taken
 * whole if its finer blocks are gone. With `finest`, one is taken only then.
 */
int cover_stretch(struct store *store, struct stretch *stretch, struct window window, bool finest,
		  struct pieces *pieces, struct error *err);

/* The same over every stretch that is described. */
int cover_store(struct store *store, struct window window, bool finest, struct pieces *pieces,
		struct error *err);

/* Appends every block of one tier that has an interval of the window. */
int list_blocks(struct store *store, const struct stretch *stretch, enum tier tier,
		struct window window, struct pieces *pieces, struct error *err);

/*
 * A collector that was stopped records one long interval. This takes in those that an end of the
 * window lies in, where their middles would leave them out.
 */
int widen_window(struct store *store, struct window *window, struct error *err);

static inline bool window_has_all(struct window window, const struct block_span *span)
{
	return span->first_ns > window.from_ns && span->last_ns <= window.to_ns;
}

/* The part of the window that the block has. */
struct window window_within(struct window window, const struct block_span *span);
