/* Which part of the history the options ask for, and what there is to say about it. */
#pragma once

#include "cmd/options.h"

struct past {
	/* Wall times; zeroed for the present. An end that was left open is 0 or WALL_TIME_LIMIT. */
	struct window asked;
	struct window window; /* the same, with any long interval that it reaches into */
	const char *advice;   /* on how to keep more of it, or NULL */
};

/* Opens a feed that has the history. If the options name no time, it is for the present. */
int past_open(struct past *past, const struct options *options, struct feed **feed,
	      struct error *err);

/* From the start of the oldest that a feed holds to the end of the newest; zeroed if it has none.
 */
int past_extent(struct feed *feed, struct window *extent, struct error *err);

/*
 * Warns of gaps, and of times that are held only as part of a longer sum. `held` is the survey of
 * the window. Fails if it is empty.
 */
int past_explain(const struct past *past, struct feed *feed, const struct held_times *held,
		 struct error *err);
