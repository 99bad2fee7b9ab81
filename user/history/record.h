/*
 * A history file is a series of records. Each has a header with its own checksum, so a reader finds
 * the next one after any damage. docs/dev/history-format.md has the layout.
 */
#pragma once

#include <sys/types.h>

#include "base/wall_time.h"
#include "history/wire.h"

enum { STORE_VERSION = 2, RECORD_HEADER = 80, RECORD_HEAD_MAX = 16 << 20 };

/* Stored data has these numbers. A reader skips the types that it does not know. */
enum record_type { RECORD_STRETCH = 1, RECORD_NAMES, RECORD_BLOCK, RECORD_END };

/* A block is one interval of the collector, or the sum of a minute or an hour by socket. */
enum tier { TIER_INTERVALS, TIER_MINUTES, TIER_HOURS, TIERS };

/* Stretches, and the segments of intervals in each, are numbered as they are begun. */
struct segment_id {
	uint32_t stretch, number;
};

static inline uint64_t segment_order(struct segment_id id)
{
	return (uint64_t)id.stretch << 32 | id.number;
}

/* Wall times. An interval belongs to the window in which its middle lies. */
struct block_span {
	uint64_t start_ns, end_ns;
	uint64_t first_ns, last_ns; /* the middles of its first and its last interval */
	uint64_t elapsed_ns;	    /* that were counted */
};

/* The header is followed by the head, which head_crc covers, and then a block's parts. */
struct record {
	uint8_t type, tier;
	uint32_t stretch, segment;
	uint32_t head_len, body_len, head_crc;
	struct block_span span;

	/* Not stored. */
	off_t offset; /* of the header, in its file or batch */
	bool lost;    /* it turned out to be damaged or deleted */
};

struct records {
	struct record *at;
	size_t len, cap;
};

/* Records on their way to one segment. Start with a zeroed one. */
struct batch {
	struct bytes bytes;
	struct records records;
};

static inline struct reader reader_of(const struct bytes *bytes)
{
	const uint8_t *at = bytes->at ?: (const uint8_t *)"";

	return (struct reader){ at, at + bytes->len, false };
}

uint32_t checksum(const void *data, size_t len);

static inline off_t record_size(const struct record *record)
{
	return (off_t)RECORD_HEADER + record->head_len + record->body_len;
}

/* Reads RECORD_HEADER bytes. Returns 0, -EBADMSG, or -ENOTSUP if the version is newer than ours. */
int record_parse(const uint8_t *bytes, struct record *record);

/* Where the next header may begin, or NULL. */
const uint8_t *record_search(const uint8_t *bytes, size_t len);

/* body may be NULL. What describes blocks is added twice, so that it survives damage. */
void batch_add(struct batch *batch, enum record_type type, const struct block_span *span,
	       const struct bytes *head, const struct bytes *body);

/* Fills in the headers, after which batch->bytes can be written. */
void batch_seal(struct batch *batch, enum tier tier, uint32_t stretch, uint32_t segment);
void batch_free(struct batch *batch);

/* Returns 0 or a negative errno. */
int write_all(int fd, const struct bytes *bytes);
