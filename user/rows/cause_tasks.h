/* The processes or threads that had the CPU in one cause of a row's waits. */
#pragma once

#include "rows/causes.h"

struct cause_task {
	struct row_task task; /* the pid is 0 for all the others together */
	uint64_t wait, by_length[WAIT_CLASSES];
};

struct cause_tasks {
	struct cause_task *at;
	size_t len, cap;
};

/*
 * The `keep` largest and then one for the others, so that they add up to the cause. They are the
 * culprit's tasks, with shape.culprits too. There are none unless the shape asks for them and a
 * cgroup had the CPU. Free them with vec_free().
 */
struct cause_tasks cause_tasks_of(struct report *report, const struct row *row,
				  const struct row_cause *cause, size_t keep);
