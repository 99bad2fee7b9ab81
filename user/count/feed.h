/* Where commands get tallies: our own counters, a collector's socket, or recorded history. */
#pragma once

#include "base/wall_time.h"
#include "container/namer.h"
#include "count/tally.h"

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
	bool wall_times;      /* its times are wall times, and not monotonic ones */
	const char *host;     /* that was counted; NULL for this one */

	/* Does what cannot wait for the next read, which may add to tally. Never blocks. */
	int (*service)(struct feed *feed, struct tally *tally, struct error *err);

	/* Adds all that was counted since the last read, or since the feed was opened. */
	int (*read)(struct feed *feed, enum feed_wait wait, struct tally *tally, struct error *err);

	/* For feed_read_files(). NULL if the tallies come with their files' figures. */
	void (*read_files)(struct feed *feed, struct tally *tally, struct cgroup *cgroup);

	/*
	 * Adds the past between two of its times, or as much of it as is held; the tally's span
	 * says how much that was. NULL if the feed keeps no history.
	 */
	int (*recall)(struct feed *feed, uint64_t from_ns, uint64_t to_ns, struct tally *tally,
		      struct error *err);

	/*
	 * Fills an empty list with the times that recall() would take in, oldest first. NULL if the
	 * feed's history has no gaps.
	 */
	int (*survey)(struct feed *feed, struct window window, struct held_times *held,
		      struct error *err);
	void (*close)(struct feed *feed);
};

/* Added to one of the feed's times, it gives the wall time. */
static inline uint64_t feed_wall_offset(const struct feed *feed)
{
	return feed->wall_times ? 0 : wall_offset_ns();
}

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

/* Like survey(), for any feed that has a history. It costs a recall() where there is no survey().
 */
int feed_survey(struct feed *feed, struct window window, struct held_times *held,
		struct error *err);

/* Where the next recall() starts: to_ns, or the tally's end if a thinned block ran past it. */
uint64_t feed_recalled_to(const struct feed *feed, const struct tally *tally, uint64_t to_ns);
