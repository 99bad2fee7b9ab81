/*
 * The feed that reads a data directory or a saved file. Its times are wall times. read() gives what
 * a collector has added to the directory since, and -ESTALE once that collector has been restarted
 * or counts other events.
 *
 * Where recall() finds the time thinned to sockets, it makes a finer tally one by socket too. The
 * tally's span then says how much time that took in.
 */
#pragma once

#include "count/feed.h"
#include "select/selection.h"
#include "store/cover.h"

struct store_feed_setup {
	struct window window;	   /* its events are the listed ones */
	const struct cpuset *cpus; /* only these are summed; NULL for all */
};

/* Takes over the open store in every case, and zeroes it. */
int store_feed_open(struct store *store, const struct store_feed_setup *setup, struct feed **out,
		    struct error *err);

/*
 * Lets recall() leave out the cgroups that a selection does not cover, and the causes and lengths
 * of waits. The selection is borrowed, and may be NULL.
 */
void store_feed_narrow(struct feed *feed, struct selection *selection, bool without_causes);

struct store *store_feed_store(struct feed *feed);

/* From its oldest block to its newest; zeroed if it has none. */
int store_span(struct store *store, struct block_span *span, struct error *err);
