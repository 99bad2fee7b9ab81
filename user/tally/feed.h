/* Where commands get tallies: our own counters, or history. */
#pragma once

#include "base/wall_time.h"
#include "container/namer.h"
#include "tally/tally.h"

/* How long a read may block, on a feed that yields whole intervals. */
enum feed_wait {
	FEED_NO_WAIT,
	FEED_NEXT_INTERVAL, /* until there is an interval that has not been read */
	FEED_THROUGH_NOW,   /* until the interval that is under way has ended */
};

/* The intervals whose middles lie after from_ns, up to to_ns. */
struct window {
	uint64_t from_ns, to_ns;
};

/* A time without a gap. More was counted in it than its length if the wall clock was set back. */
struct held_time {
	uint64_t start_ns, end_ns, elapsed_ns;
};

struct held_times {
	struct held_time *at;
	size_t len, cap;
};

/* An implementation embeds this. Tallies given to it are made with its columns and topology. */
struct feed {
	const struct columns *columns;
	const struct topology *topology;
	struct cgroup_tree *tree;
	struct namer *namer;  /* NULL if the tree comes with its labels */
	const char *mount;    /* where the cgroups are mounted */
	int fd;		      /* poll it, and call service() when it is readable; may be -1 */
	uint64_t interval_ns; /* it yields whole intervals of this length; 0 if it can read at any
				 time */
	uint64_t newest_ns;   /* the end of the newest such interval; 0 if there is none yet */
	bool is_closed;	      /* there will never be another */
	bool omits_cpus;      /* as -C asked; figures from cgroup files still cover them */
	const char *host;     /* that was counted; NULL for this one */

	/* Does what cannot wait for the next read, which may add to tally. Never blocks. */
	int (*service)(struct feed *feed, struct tally *tally, struct error *err);

	/* Adds all that was counted since the last read, or since the feed was opened. */
	int (*read)(struct feed *feed, enum feed_wait wait, struct tally *tally, struct error *err);

	/* For feed_read_files(). NULL if the tallies come with their files' figures. */
	void (*read_files)(struct feed *feed, struct tally *tally, struct cgroup *cgroup);

	/*
	 * Adds the past between two wall times, or as much of it as is held; the tally's span
	 * says how much that was. NULL if the feed keeps no history.
	 */
	int (*recall)(struct feed *feed, uint64_t from_ns, uint64_t to_ns, struct tally *tally,
		      struct error *err);

	/*
	 * Fills an empty list with the times that recall() would take in, oldest first. NULL along
	 * with recall().
	 */
	int (*survey)(struct feed *feed, struct window window, struct held_times *held,
		      struct error *err);
	void (*close)(struct feed *feed);
};

/*
 * Gives a tally that ends at the last read the figures from one cgroup's files. With a NULL cgroup
 * it gives those of all that were asked for since that read. With a NULL tally it only notes where
 * the cgroup stands, which a later figure needs as its start.
 */
static inline void feed_read_files(struct feed *feed, struct tally *tally, struct cgroup *cgroup)
{
	if (feed->read_files)
		feed->read_files(feed, tally, cgroup);
}

/* Where the next recall() starts: to_ns, or the tally's end if a thinned block ran past it. */
static inline uint64_t feed_recalled_to(const struct feed *feed, const struct tally *tally,
					uint64_t to_ns)
{
	return tally->end_ns > to_ns + feed->interval_ns / 2 ? tally->end_ns : to_ns;
}
