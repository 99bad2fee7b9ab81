/* One set of columns and one topology for stretches that each have their own. */
#pragma once

#include "store/cover.h"

struct stretch_layout {
	const struct stretch *stretch;
	uint64_t boot;	/* the same for the stretches of one boot */
	int *column_of; /* for each of the stretch's columns, the layout's */
	bool *counted;	/* for each of the layout's columns, whether the stretch has it */
	bool in_window;
};

struct layout {
	struct columns columns; /* only those of the window are listed */
	struct topology topology;
	const struct stretch_info *newest; /* of the window, if that has any */
	VEC(struct stretch_layout) stretches;
};

/* Warns of what changed within the window. Free the layout in every case, before the store. */
int layout_build(struct layout *layout, struct store *store, struct window window,
		 struct error *err);
void layout_free(struct layout *layout);

/* NULL if the stretch is newer than the layout. */
const struct stretch_layout *layout_of(const struct layout *layout, const struct stretch *stretch);
