/*
 * The feed that reads history, wherever it is. Its times are wall times. read() gives the intervals
 * that have been added since, and -ESTALE once they have other events.
 *
 * Where recall() finds the time thinned to sockets, it makes a finer tally one by socket too. The
 * tally's span then says how much time that took in.
 */
#pragma once

#include "history/archive.h"
#include "select/selection.h"
#include "tally/feed.h"

struct store_feed_setup {
	struct window window;	   /* its events are the listed ones; zeroed for the present */
	const struct cpuset *cpus; /* only these are summed; NULL for all */
};

/* Takes over the archive in every case. */
int store_feed_open(struct archive *archive, const struct store_feed_setup *setup,
		    struct feed **out, struct error *err);

/* What a report that is not reshaped needs. */
struct store_feed_needs {
	struct selection *selection; /* borrowed; may be NULL */
	bool only_selected;	     /* no cells of the cgroups that it does not cover */
	reason_set unwanted;	     /* nor the causes with these reasons */
	bool without_names;	     /* nor the cgroups of the others, nor the lengths of waits */
	bool grouped;
	enum label group_by;

	/* Unless NULL, only the cells that it accepts are read. Its answers hold until the next
	 * call. */
	bool (*wants)(void *context, struct cgroup *cgroup);
	void *context;
};

/* Lets recall() leave out the rest, and sum removed cgroups once they are very many. */
void store_feed_narrow(struct feed *feed, const struct store_feed_needs *needs);

/* Has all of the window that was last surveyed. */
struct store *store_feed_store(struct feed *feed);
