/* Where a command finds the past, and which part of it the options ask for. */
#pragma once

#include "cmd/options.h"
#include "store/store.h"

/* Where the packaged collector records. It is read when no collector answers. */
#define DEFAULT_DATA_DIR "/var/lib/cgperf/history"

struct past {
	/* In the feed's times. An end that was left open is 0 or WALL_TIME_LIMIT. */
	struct window window;
	struct block_span stored; /* all that the files hold; zeroed for a collector's memory */
	bool is_file;
};

/* Opens a feed that has the past. A collector with a data directory is only asked where that is. */
int past_open(struct past *past, const struct options *options, struct feed **feed,
	      struct error *err);

/*
 * Warns of gaps, and of times that are held only as part of a longer sum. `held` is the survey of
 * the window. Fails if it is empty.
 */
int past_explain(const struct past *past, const struct options *options, const struct feed *feed,
		 const struct held_times *held, struct error *err);
