/*
 * The collector's recent intervals, in memory and as records. Each is encoded once, here; the data
 * directory and the socket's clients are given these very bytes.
 */
#pragma once

#include "history/encoder.h"

#define HISTORY_DEFAULT_NS (900 * NS_PER_SEC)
#define HISTORY_DEFAULT_BYTES ((size_t)64 << 20)

/*
 * The oldest intervals go when either is passed, or once they are on disk. Live clients need a few
 * seconds, which stay.
 */
struct history_limits {
	uint64_t span_ns;
	size_t bytes;
};

struct history_setup {
	const struct feed *feed; /* borrowed until the next setup */
	uint64_t interval_ns;
	struct history_limits memory;
	struct store_limits disk;
	const char *boot; /* borrowed; NULL for that of this machine */
};

/*
 * An interval's block, or the records that come before it: names, and the description that begins a
 * segment. Those stay for as long as any block of their segment. Chunks are numbered as they come.
 */
struct chunk {
	uint64_t number, segment_start; /* the second is the number of its segment's first */
	struct segment_id segment;
	struct block_span span;
	uint64_t added_ns; /* the end of its interval, on the feed's own clock */
	bool is_block;
	struct bytes bytes;
	unsigned int holds;
};

struct history_state {
	uint64_t next;		/* the number of the next chunk */
	uint64_t segment_start; /* that of the newest segment's first */
	uint64_t added_ns;	/* of the newest, or 0 */
	uint64_t oldest_ns;	/* the wall time at which the oldest block starts, or 0 */
	uint64_t lost_ns;	/* of intervals that went before they were on disk */
	size_t bytes;
};

struct history;

/* These are for the thread that has the feed. */
struct history *history_new(const struct history_setup *setup);
void history_configure(struct history *history, const struct history_setup *setup);
void history_free(struct history *history);

/* Adds one interval, a tally by PLACE_CPU. */
void history_add(struct history *history, const struct tally *tally);

/* Adds the description of what is being counted now. */
void history_describe(const struct history *history, struct batch *batch);

/* The rest is for any thread. */
struct history_state history_state(struct history *history);

/* The first chunk from this number on, or NULL. It stays valid until it is released. */
struct chunk *history_hold(struct history *history, uint64_t number);
void history_release(struct history *history, struct chunk *chunk);

/* The numbers that span the blocks which overlap a window, with the names that those need. */
void history_find(struct history *history, struct window window, uint64_t *first, uint64_t *end);

/* The chunks before this number are on disk, and the others are meant to be. */
void history_note_written(struct history *history, uint64_t number);

/* The disk has stretches up to this one. Any of ours that has such a number is given up. */
void history_number_after(struct history *history, uint32_t stretch);

static inline bool span_overlaps(const struct block_span *span, struct window window)
{
	return span->end_ns > window.from_ns && span->start_ns <= window.to_ns;
}
