/* Scenes that tests/workloads/cgwait.c plays while `cgperf blame` watches. */
#pragma once

#include "live/rows.h"

#define TOTAL_MARGIN 0.015
#define SHARE_MARGIN 0.05

enum { MOST_TASKS = 160, LONG_CLASS = 2 };

/* A line of cgwait's output. */
struct truth {
	int64_t waited, runs, ran, median, p99, worst, throttled;
};

struct scene {
	struct truth tasks[MOST_TASKS];
	json_t *rows;
};

/* In `tasks`, $A and $B are two CPUs. */
void play(struct live *t, struct scene *scene, int ms, const char *tasks);

/* Watches the test's subtree until stat_stop(). */
struct run *blame_start(struct live *t, const char *options);

/* Both of those. */
void watch(struct live *t, struct scene *scene, int ms, const char *tasks);

/* Spaces separate the names. */
void make_cgroups(struct live *t, const char *names);

int64_t number(const json_t *object, const char *key);

/* name is below the subtree; NULL takes every cause of the kind. */
int64_t time_from_class(struct live *t, const json_t *row, const char *kind, const char *name,
			size_t first);

#define time_of(row, kind, name) time_from_class(t, row, kind, name, 0)
#define assert_share(row, ns, wanted)                                                           \
	assert_near((double)(ns) / number(row, "wait"), (double)(wanted) / number(row, "wait"), \
		    SHARE_MARGIN)

/* Returns the row, once its total has proved right and its causes add up to it. */
json_t *victim(struct live *t, const struct scene *scene, const char *name, int64_t waited);
