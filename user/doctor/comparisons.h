/* The verdicts of `cgperf doctor --verify` on what the two sides counted. */
#pragma once

#include "doctor/checks.h"
#include "doctor/side_by_side.h"

struct comparison {
	const char *test, *cgroup;
	char *figure, *unit;
	int cpu;
	double values[SIDES];	/* NaN where there is none */
	double coverage[SIDES]; /* the least share of the time for which its counters ran */
	double allowed;		/* the largest difference that is agreement, in the figure's unit */
	enum verdict verdict;	/* unknown if either side had no free counter */
};

struct comparisons {
	struct comparison *at;
	size_t len, cap;
};

/* `like` gives the test, the CPU and the cgroup. Both of these add one comparison or more. */

/* One of cgperf's columns against one of the kernel's. */
void compare_column(struct comparisons *all, const struct comparison *like,
		    const struct side_by_side *both, int task, const size_t columns[SIDES]);

/* The parts of top-down's level 1. The two plans must be the same. */
void compare_topdown(struct comparisons *all, const struct comparison *like,
		     const struct side_by_side *both, int task);

/* Gives it its verdict, and takes it over. */
void comparisons_judge(struct comparisons *all, struct comparison *comparison);

size_t comparisons_count(const struct comparisons *all, enum verdict verdict);
void comparisons_free(struct comparisons *all);
