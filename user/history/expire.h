/* Deletes the segments that a data directory has no more time or room for. */
#pragma once

#include "history/thin.h"

/* Every interval is kept for at least the first, room allowing, and at most the second. */
#define DETAIL_NS NS_PER_HOUR
#define DETAIL_MAX_NS NS_PER_DAY

struct expiry {
	const struct data_dir *dir;
	struct store_limits limits;
	struct segment_id unfinished; /* segments of intervals from this one on stay */
	bool all_thinned;
	bool disk_is_full; /* some must go, however little there is */

	/* Results. */
	uint64_t bytes;	  /* that are left */
	uint64_t freed;	  /* bytes */
	bool lost_detail; /* intervals of less than DETAIL_NS ago had to go */
};

int expire_store(struct expiry *expiry, struct store *store, struct error *err);
