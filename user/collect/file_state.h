/* What is remembered of each cgroup's files between two readings. For file_counts.c and
 * throttling.c. */
#pragma once

#include "cgroup/files.h"
#include "count/tally.h"

#define THROTTLING_STATS (STAT_BIT(CGROUP_THROTTLED_TIME) | STAT_BIT(CGROUP_THROTTLED_PERIODS))

/* The growth of a total between two readings, or a level. */
struct file_figure {
	uint64_t value, doubt;
	uint64_t span_ns; /* of the activity that it covers; 0 if there is no figure */
	bool estimated, partial, failed;
};

/* Throttling that is passed from children to their parent. */
struct throttled {
	uint64_t all_ns;   /* by any limit */
	uint64_t below_ns; /* by limits of the children or their descendants */
	uint64_t periods, doubt_ns;
	bool known, estimated, partial;
};

struct throttling_state {
	uint64_t round, since_ns;
	bool ran;	 /* since the last reading, itself or a descendant */
	bool read, grew; /* ever */
	bool unread;
	struct file_state *unread_children, *prev, *next; /* active since their reading */
	struct throttled of_children;
	uint64_t above_ns, above_periods; /* the ancestors' totals at the last reading */
	uint64_t pressure_ns;		  /* its own, likewise */
	uint64_t ahead_ns;		  /* reported before the kernel added it to its total */
	uint64_t period_end_ns;		  /* when a limit was last seen to be used up */
	uint64_t stalled_ns; /* how long it has waited without running, and no period ended */
	bool was_open; /* at the last reading it had waited, and the kernel's total had not grown */
};

struct file_state {
	struct cgroup *cgroup;	     /* held */
	struct file_figure *figures; /* one per stat; NULL until it is first read */
	uint64_t active_round;	     /* in which it or a descendant last ran or waited */
	uint64_t since_ns;	     /* the start of its activity since it was last read, or 0 */
	uint64_t read_round, read_ns;
	unsigned int active_children;
	bool waiting, listed, level_changed;
	struct throttling_state throttling;

	/* The files' own numbers. */
	uint64_t latest[CGROUP_FIELD_COUNT], used[CGROUP_FIELD_COUNT];
	uint64_t fetched_round, limits_ns;
	unsigned int fetched;	     /* bits: in that round */
	unsigned int found, lacking; /* bits: at the last attempt, if there was one */
	bool has_start;		     /* `used` is where it stood at some time since we started */
	struct kept_files kept;	     /* only while it is listed */
};

/* What is used in every round, and not only when the files are read. */
#define FILE_STATE_BUSY_BYTES offsetof(struct file_state, throttling.unread_children)

struct file_states {
	const struct cgroup_mount *mount;
	unsigned int wanted, absent;	 /* bits of stats */
	unsigned int totals;		 /* those of the wanted that are totals */
	struct file_allowance allowance; /* zeroed if no file is to stay open */
	uint64_t first_serial;		 /* later cgroups were made after we started */
	uint64_t round;			 /* rises with each read of the counters */
	uint64_t now_ns, elapsed_ns;	 /* of that read's tally */
	uint64_t limits_age_ns;		 /* a limit is read again once it is this old */
};

/* Made if the cgroup has none yet. A tree has one reader of files. */
struct file_state *file_state_of(struct file_states *states, struct cgroup *cgroup);
void file_state_free(struct file_state *state);

/* Reads those of `stats` that were not read in this round. Returns whether the first of them is
 * there. */
bool file_state_fetch(struct file_states *states, struct file_state *state, unsigned int stats);

/* A total's growth since this was last asked, as of the last fetch. */
uint64_t file_state_growth(struct file_state *state, enum cgroup_stat stat);
struct file_figure *file_state_figure(struct file_state *state, enum cgroup_stat stat);

/* The lowest limit of the cgroup and its ancestors, or CGROUP_NO_LIMIT. */
uint64_t file_state_limit(struct file_states *states, struct cgroup *cgroup, enum cgroup_stat stat);
