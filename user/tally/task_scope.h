/* Which tasks a source counts apart from their cgroups. A zeroed scope has none. */
#pragma once

#include "cgroup/task_list.h"

/* Everything here is borrowed. */
struct task_scope {
	enum task_level level;
	bool culprits; /* name the tasks that cause waits, and not those that have counts or wait */
	const struct task_list *listed; /* only these, wherever they are; may be NULL */

	/*
	 * Otherwise the tasks of the cgroups that are wanted, or of all if `wants` is NULL. For
	 * each snapshot the source calls update(), and then asks about every cgroup.
	 */
	void (*update)(const void *context);
	bool (*wants)(const void *context, struct cgroup *cgroup);
	const void *context;
};
