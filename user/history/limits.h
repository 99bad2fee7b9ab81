/* How much a data directory may hold, and how that is cut into segments. */
#pragma once

#include "history/store.h"

#define STORE_DEFAULT_RETENTION_NS (7 * NS_PER_DAY)
#define STORE_DEFAULT_BYTES (UINT64_C(1) << 30)
#define STORE_SHORTEST_RETENTION_NS (10 * NS_PER_SEC)
#define STORE_FEWEST_BYTES (UINT64_C(1) << 20)

struct store_limits {
	uint64_t retention_ns; /* of recorded time */
	uint64_t bytes;
};

/* History is deleted a segment at a time, so each is a small part of either limit. */
enum { SEGMENTS_IN_RETENTION = 4, SEGMENTS_IN_DISK = 64 };

/* A segment that is being written. */
struct segment_fill {
	uint64_t first_ns; /* of its first block; 0 if there is no segment */
	uint64_t bytes;	   /* less the first names, which any other segment would need too */
};

/* Whether a block whose last interval has this middle belongs in the segment too. */
static inline bool segment_has_room(const struct segment_fill *fill, enum tier tier,
				    const struct store_limits *limits, uint64_t last_ns)
{
	uint64_t period = segment_period_ns(tier);

	return fill->first_ns && last_ns / period == fill->first_ns / period &&
	       last_ns - fill->first_ns < limits->retention_ns / SEGMENTS_IN_RETENTION &&
	       fill->bytes < limits->bytes / SEGMENTS_IN_DISK;
}
