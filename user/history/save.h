/* Writes a window of history as one file, which is its segments one after the other. */
#pragma once

#include "history/cover.h"
#include "select/selection.h"
#include "tally/feed.h"

struct save {
	int fd;
	const char *name;			   /* for messages */
	const struct selection_request *selection; /* NULL for every cgroup */

	/* Results. */
	uint64_t bytes;
	bool matched; /* the selection chose a cgroup */
};

/* Copies the blocks of every tier that answer for the window. Damaged ones are left out, and
 * so are the names that no block needs. */
int save_store(struct save *save, struct store *store, struct window window, struct error *err);
