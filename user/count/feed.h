/* Where stat, top and serve get tallies: our own counters, or a collector in another process. */
#pragma once

#include "container/namer.h"
#include "count/tally.h"

/* An implementation embeds this. Tallies given to it are made with its columns and topology. */
struct feed {
	const struct columns *columns;
	const struct topology *topology;
	struct cgroup_tree *tree;
	struct namer *namer; /* NULL if the tree comes with its labels */
	const char *mount;   /* where the cgroups are mounted */
	int fd;		     /* poll it, and call service() when it is readable; may be -1 */

	/* Does what cannot wait for the next read, which may add to tally. Never blocks. */
	int (*service)(struct feed *feed, struct tally *tally, struct error *err);

	/* Adds all that was counted since the last read, or since the feed was opened. */
	int (*read)(struct feed *feed, struct tally *tally, struct error *err);

	/*
	 * Adds the past between two monotonic times, or as much of it as is held; the tally's span
	 * says how much that was. NULL if the feed keeps no history.
	 */
	int (*recall)(struct feed *feed, uint64_t from_ns, uint64_t to_ns, struct tally *tally,
		      struct error *err);
	void (*close)(struct feed *feed);
};
