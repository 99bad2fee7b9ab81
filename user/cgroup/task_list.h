/* The processes and threads that -p and -t name. */
#pragma once

#include "cgroup/mount.h"
#include "cgroup/task.h"

enum { MAX_LISTED_TASKS = 1024 };

struct listed_task {
	uint32_t pid, tid; /* tid is 0 for a whole process */

	/* As of task_list_look_up(), for the row of a task that does not run. */
	char comm[TASK_COMM_BYTES];
	struct cgroup *cgroup; /* held until the tree is freed */
};

struct task_list {
	struct listed_task *at;
	size_t len, cap;
};

/* Adds the ids in text, which has commas or white space between them. */
int task_list_parse(struct task_list *list, const char *text, bool threads, struct error *err);

/* Fills in the rest from the host's procfs. Fails if one of the tasks does not exist. */
int task_list_look_up(struct task_list *list, const struct host_paths *paths,
		      const struct cgroup_mount *mount, struct cgroup_tree *tree,
		      struct error *err);

bool task_list_has_ended(const struct task_list *list, const struct host_paths *paths);
bool task_list_has_threads(const struct task_list *list);

static inline bool listed_task_is(const struct listed_task *listed, const struct task_id *id)
{
	return listed->tid ? listed->tid == id->tid : listed->pid == id->pid;
}

bool task_list_has(const struct task_list *list, const struct task_id *id);
