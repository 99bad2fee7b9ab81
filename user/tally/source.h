/* Where raw counts come from: the kernel, or a script in a test. */
#pragma once

#include "cgroup/task.h"
#include "plan/plan.h"
#include "tally/reading.h"
#include "tally/tally.h"

/*
 * Counts are added in the order of this many bits of their owners' ids. The cells of every tally
 * then lie in one order in memory, and a pass over them is one that the CPU can prefetch.
 */
enum { OWNER_ORDER_BITS = 20 };

struct slice {
	uint64_t owner; /* a cgroup id, or one of CGROUP_ID_* */
	int cpu;
	bool doubt; /* its values are not counts, but how far the owner's counts may be off */
	struct task *task; /* which of the owner's tasks it was, if that is counted apart */
};

/* A part of one victim's waits on one CPU: one cause, or four buckets of the histogram. */
struct wait_reading {
	uint64_t victim, culprit;		 /* cgroup ids; the culprit is 0 if there is none */
	struct task *victim_task, *culprit_task; /* as in a slice */
	int cpu;
	uint8_t reason, first_bucket;
	bool is_lengths;
	bool is_of_sibling; /* only until the source has put its CPU right */
	uint64_t longest;
	uint64_t sums[WAIT_CLASSES]; /* a cause's by_length, or the buckets' counts */
};

/* Some time of these reasons was lost on this CPU, and any cgroup may be its victim. */
struct wait_gap {
	int cpu;
	reason_set reasons;
};

/* All that was counted since the last one. Counters are numbered through the plan's groups. */
struct snapshot {
	size_t counters;
	VEC(struct slice) slices;
	VEC(struct reading) readings; /* `counters` of them for each slice */
	struct column_cpus *cpus;     /* one per counter */
	VEC(struct wait_reading) waits;
	VEC(struct wait_gap) wait_gaps;
	struct column_cpus wait_cpus;
	uint64_t end_ns;
	uint64_t read_errors;
	uint64_t hook_ns; /* that counting itself took on the counted CPUs, if that is timed */
	uint64_t unseen_switches; /* that the kernel made without tracing them */
	bool tasks_incomplete;	  /* some of a task's counts may have gone to its cgroup alone */
};

void snapshot_init(struct snapshot *snapshot, const struct plan *plan);
void snapshot_clear(struct snapshot *snapshot);
void snapshot_free(struct snapshot *snapshot);

/* Adds a slice and returns its readings, zeroed, which are valid until the next is added. */
struct reading *snapshot_add(struct snapshot *snapshot, uint64_t owner, int cpu);

/*
 * An implementation embeds this, and keeps the cgroup tree and topology that it was given current.
 */
struct source {
	int fd;		   /* readable when service() has work; -1 if it never has */
	uint64_t start_ns; /* when counting began */

	/* Never blocks. Returns 1 if take() is due before counts are lost, 0, or a -errno. */
	int (*service)(struct source *source, struct error *err);

	/* Fills a cleared snapshot. The tree then knows every owner that can be known. */
	int (*take)(struct source *source, struct snapshot *snapshot, struct error *err);
	void (*close)(struct source *source);
};
