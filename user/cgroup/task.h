/* A process or a thread, for as long as it stays in one cgroup. */
#pragma once

#include "cgroup/tree.h"
#include "task_maps.h"

enum task_level { TASKS_OFF, TASKS_PROCESSES, TASKS_THREADS };

/* Ids are those of the host's pid namespace. The monotonic start times tell reused ones apart. */
struct task_id {
	uint32_t pid, tid; /* for a process, tid and thread_start are 0 */
	uint64_t process_start, thread_start;
};

/*
 * Its node is a leaf below its cgroup, so that it can key a cell, be the cause of a wait and be
 * held. The node is in no tree, and has no path and no labels. Its id is the key of task_maps.h.
 */
struct task {
	struct cgroup node; /* its parent is held, and is NULL while the cgroup is unknown */
	struct task_id id;
	uint64_t cgroup_id;
	uint64_t named_ns; /* when the names were current */
	uint64_t seen_ns;  /* when it last had a row */
	char process_comm[TASK_COMM_BYTES], thread_comm[TASK_COMM_BYTES]; /* untrusted */
	UT_hash_handle hh;
};

/* NULL if it is a cgroup. */
static inline const struct task *task_of_node(const struct cgroup *node)
{
	return owner_is_task(node->id) ? (const struct task *)node : NULL;
}

/* The cgroup of a task's node, or else the node itself. */
static inline struct cgroup *cgroup_of_node(struct cgroup *node)
{
	return task_of_node(node) ? node->parent : node;
}

/* What a task is known by at a level. At TASKS_PROCESSES a thread stands for its process. */
static inline struct task_id task_id_at(const struct task *task, enum task_level level)
{
	return level == TASKS_THREADS
		       ? task->id
		       : (struct task_id){ task->id.pid, .process_start = task->id.process_start };
}

static inline const char *task_comm_at(const struct task *task, enum task_level level)
{
	return level == TASKS_THREADS ? task->thread_comm : task->process_comm;
}

/* By process, and then by thread. */
int task_id_compare(const struct task_id *a, const struct task_id *b);

/* The task of this key in a uthash table, or NULL. */
struct task *tasks_find(struct task *tasks, uint64_t key);

/*
 * Takes in the note of a row. A task that is new is added, if the note says whose it is. Returns
 * false if the key is another task's.
 */
bool tasks_note(struct task **tasks, uint64_t key, const struct task_note *note, uint64_t now);

/* Links the task to its cgroup. Returns false if the tree does not have that. */
bool task_find_cgroup(struct task *task, const struct cgroup_tree *tree);

/* Frees the tasks that nobody holds, and that were last seen before this time. */
void tasks_prune(struct task **tasks, uint64_t before_ns);
void tasks_free(struct task **tasks);
