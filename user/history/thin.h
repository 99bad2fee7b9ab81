/*
 * Sums each finished segment into a block of the next tier. It works from the files alone, so what
 * a collector left undone when it was killed is done by the next.
 */
#pragma once

#include "history/data_dir.h"
#include "history/limits.h"

struct copied_name;

/* The segment to which a tier's sums are appended. */
struct thin_output {
	char *file; /* NULL if there is none */
	struct segment_id id;
	off_t size;
	struct segment_fill fill;
	struct copied_name *names;
};

/* Start with a directory and its limits. */
struct thinner {
	const struct data_dir *dir;
	struct store_limits limits;
	struct thin_output outputs[TIERS];
};

/* Segments of intervals from `unfinished` on are left alone. The store is refreshed on the way. */
int thin_store(struct thinner *thinner, struct store *store, struct segment_id unfinished,
	       struct error *err);
void thinner_free(struct thinner *thinner);
