/* What is remembered of each cgroup's own figures. Only file_counts.c and its parts use this. */
#pragma once

#include "base/clock.h"
#include "cgroup/controller_reader.h"
#include "cgroup/files.h"
#include "cgroup/io_stat.h"
#include "tally/tally.h"

/* The kernel weighs pressure by whole ticks, so over less than this it may not rise. */
#define PRESSURE_STEP_NS (20 * NS_PER_MS)

/* One tally's figures: the growth of each total, and each level. The sets have a bit a stat. */
struct figures {
	unsigned int known, partial, estimated;
	uint64_t value[CGROUP_STAT_COUNT], doubt[CGROUP_STAT_COUNT];
};

struct controller_state {
	bool has, had; /* a reading, in this sample and in the one before */
	bool is_last;  /* the reading was taken as the cgroup was removed */
	bool ended;    /* its last reading has been used */
	bool is_old;   /* it was there before us, and has had no settled reading yet */
	bool tried;    /* to bind it */
	struct controller_reading reading, used;
};

/* A limit in CPUs is INFINITY if there is none. */
struct quota_state {
	double own, lowest, lowest_before;
	uint64_t changed_ns; /* when `lowest` did, in this sample; 0 if that is not known */
	bool changed_often;
	int watch;		       /* inotify's; 0 for none */
	unsigned int writes;	       /* to its quota since the last sample, at different times */
	uint64_t written_ns;	       /* the last of them; 0 if that is not known */
	uint64_t alive_ns, limited_ns; /* within this tally */
};

struct memory_state {
	uint64_t usage, limit, high; /* the lowest limits, or 0 */
	uint64_t inactive;	     /* as last read from memory.stat */
	bool has_usage, has_inactive;
};

/* Throttling that is passed from children to their parent. */
struct throttled {
	uint64_t all_ns;   /* by any limit */
	uint64_t below_ns; /* by limits of the children or their descendants */
	uint64_t periods, doubt_ns;
	bool known, estimated, partial;
};

struct throttling_state {
	struct {
		uint64_t own_ns, own_periods, above_periods;
		uint64_t local_ns, doubt_ns; /* by its own limit or an ancestor's */
		bool above;		     /* an ancestor was throttled */
		bool known, has_local, estimated, partial, may_wait;
		struct throttled children;
	} now; /* in this tally */
	uint64_t pressure_ns, probed_ns, probed_round;
	bool waiting;
};

struct io_state {
	bool has, changed, ended;
	struct io_stat all, own;
	struct io_growth growth;       /* in this sample */
	uint64_t least[IO_DIRECTIONS]; /* its own bytes and its children's, likewise */
	bool lost_below;
};

enum { FIRST_SETTING = CGROUP_IO_READ_LIMIT, SETTINGS = CGROUP_FROZEN + 1 - FIRST_SETTING };

/* A limit is 0 if there is none. */
struct settings_state {
	bool is_set, has_level; /* some of `own` is not 0, and some of `level` */
	bool is_queued;
	uint8_t has; /* a bit for each controller */
	struct binding {
		uint64_t address, id, css, serial; /* as in a reading */
		uint32_t attempt; /* the last that was made to find them; 0 for none */
	} bound[SETTING_CONTROLLERS];
	uint64_t own[SETTINGS + 1]; /* without its ancestors'; the last is `frozen` again, on v2 */
	uint64_t level[SETTINGS];
};

/* The totals that only files have. */
struct totals_state {
	unsigned int started; /* bits: `total` is where it stood at the last reading */
	uint64_t total[CGROUP_STAT_COUNT];
	uint64_t read_ns, read_round;
	uint64_t since_ns;   /* the start of its activity since then, or 0 */
	uint64_t stirred_ns; /* when it was last seen to be active, or a total to grow */
};

struct file_state {
	struct cgroup *cgroup;	   /* held */
	struct file_state *parent; /* NULL for the root */
	uint64_t active_round;	   /* in which it or a descendant last ran or waited */
	unsigned int active_children;
	int ran_on;	    /* 1 more than a CPU on which it has a cell in this tally, or 0 */
	bool newborn;	    /* this is its first sample */
	bool has_own;	    /* in this tally it has figures, whether it is active or not */
	bool had_levels;    /* in the last tally */
	bool set_aside;	    /* it was removed, and its last tally has ended */
	bool in_use;	    /* `figures` and `throttling.now` may not be zeros */
	uint64_t opened_ns; /* when a file was last read; 0 if none is kept open */

	struct settings_state settings;
	struct controller_state controllers[READ_CONTROLLERS];
	struct quota_state quota;
	struct memory_state memory;
	struct throttling_state throttling;
	struct io_state io;
	struct totals_state totals;
	struct figures figures;
	struct kept_files kept;
	struct file_state *same_path; /* the next newborn one, while last readings are matched */
};

struct state_list {
	struct file_state **at;
	size_t len, cap;
};

/* A tally has one *sample* at its end, and a long one has more on the way. */
struct file_states {
	const struct cgroup_mount *mount;
	unsigned int wanted;		 /* bits of stats */
	bool continuous;		 /* as for file_counts_new() */
	struct file_allowance allowance; /* zeroed if no file is to stay open */
	struct state_list all;		 /* parents before their children */
	size_t first_newborn;
	struct controller_news news; /* for this sample */
	uint64_t round;		     /* rises with each tally; 0 while starting */
	uint64_t tally_ns;	     /* when the one under way began */
	uint64_t before_ns, now_ns;  /* of the last two samples */
};

#define state_each(state, list)                              \
	for (struct file_state **at_ = (list)->at, *(state); \
	     at_ && at_ < (list)->at + (list)->len && ((state) = *at_, 1); at_++)

#define state_each_backwards(state, list)                                                       \
	for (struct file_state **at_ = (list)->len ? (list)->at + (list)->len : NULL, *(state); \
	     at_ && at_ > (list)->at && ((state) = *--at_, 1);)

/* Adds a state for each cgroup that is newer than `serial`. A tree has one reader of files. */
void file_states_adopt(struct file_states *states, const struct cgroup_tree *tree, uint64_t serial);
void file_state_free(struct file_state *state);

static inline bool file_state_is_active(const struct file_states *states,
					const struct file_state *state)
{
	return state->active_round == states->round;
}

/* Marks the cgroup and its ancestors as having run or waited in the tally. */
void file_state_note_activity(const struct file_states *states, struct file_state *state,
			      const struct tally *tally);

/* The same for a cgroup that the counters did not see, which then gets a row. */
void file_state_make_active(const struct file_states *states, struct file_state *state,
			    struct tally *tally);

/* The cell that takes the figures. They have no place, so one that it has already will do. */
struct cell *file_state_cell(const struct file_state *state, struct tally *tally);

/* As cgroup_stat_read() and cgroup_file_read(). A removed cgroup's path may be another's by now. */
bool file_state_read(const struct file_states *states, struct file_state *state,
		     enum cgroup_stat stat, uint64_t *value);
char *file_state_text(const struct file_states *states, struct file_state *state,
		      enum cgroup_file file);

static inline void figure_set(struct file_state *state, enum cgroup_stat stat, uint64_t value)
{
	state->figures.value[stat] = value;
	state->figures.known |= STAT_BIT(stat);
}

static inline void figure_add(struct file_state *state, enum cgroup_stat stat, uint64_t value)
{
	figure_set(state, stat, state->figures.value[stat] + value);
}
