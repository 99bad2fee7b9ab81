/* Tells apart the rows of a path that was removed and made again, as a unit is when it restarts. */
#pragma once

#include "rows/row.h"

/* Start with a zeroed one. */
struct twins {
	struct pointer_map paths; /* by a hash, to the only cgroup of that path, or to the map */
};

void twins_find(struct twins *twins, const struct report *report);
void twins_free(struct twins *twins);

/* " (gone 03:10:05)" for a removed cgroup that shares its path with another row, or else "". */
struct time_text twin_mark(const struct twins *twins, const struct report *report,
			   const struct row *row);
