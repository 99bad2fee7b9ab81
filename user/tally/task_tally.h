/*
 * tally->tasks: a breakdown of some of the tally's counts by process or thread. The tally's own
 * cells are complete without it.
 *
 * Its cells are those of tasks, and for each cgroup one for the tasks past the limit. Where the
 * source names culprits, they are those of the victims' cgroups, and their causes are tasks.
 */
#pragma once

#include "cgroup/task.h"
#include "tally/tally.h"

/* Of tasks in places. A cell with the default events takes under 1 KiB. */
enum { MAX_TASK_CELLS = 50000 };

/* The cell in tally->tasks of a task's node or of a cgroup, in the place of cpu. */
struct cell *task_tally_cell(struct tally *tally, struct cgroup *node, int cpu);

/* tally_merge() for the tasks, which that leaves out. */
void task_tally_merge(struct tally *tally, const struct tally *more);
