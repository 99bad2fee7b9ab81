/* One set of columns and one topology for stretches that each have their own. */
#pragma once

#include "history/cover.h"

struct stretch_layout {
	const struct stretch *stretch;
	uint64_t boot;	/* the same for the stretches of one boot */
	int *column_of; /* for each of the stretch's columns, the layout's, or -1 */
	bool *counted;	/* for each of the layout's columns, whether the stretch has it */
	bool lacks_columns, in_window;
};

struct layout {
	struct columns columns; /* only those of the window are listed */
	struct topology topology;
	const struct stretch_info *newest; /* of the window, if that has any */
	VEC(struct stretch_layout) stretches;
	bool is_fixed; /* its columns */
};

/* Warns of what changed within the window. Free the layout in every case, before the store. */
int layout_build(struct layout *layout, struct store *store, struct window window,
		 struct error *err);
void layout_free(struct layout *layout);

/*
 * Valid until the next call. A stretch that is new to the layout adds its CPUs, but no columns.
 * NULL if there is no room for those CPUs.
 */
const struct stretch_layout *layout_of(struct layout *layout, const struct stretch *stretch);
