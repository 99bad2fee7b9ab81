/* Writes a window of history as one file, which is its segments one after the other. */
#pragma once

#include "count/feed.h"
#include "history/cover.h"

struct save {
	int fd;
	const char *name; /* for messages */

	/* Results. */
	uint64_t bytes;
};

/* Copies the blocks of every tier that answer for the window. Damaged ones are left out. */
int save_store(struct save *save, struct store *store, struct window window, struct error *err);
