/* The user-space half of bpf/tasks.bpf.h: says which tasks get keys, and turns keys into tasks. */
#pragma once

#include "counting/count_program.h"
#include "tally/task_scope.h"

/* Start with the first two set, and the rest zeroed. */
struct task_split {
	const struct count_program *program;
	struct cgroup_tree *tree;
	struct task_scope scope;
	struct task *tasks;
	uint64_t resolved_ns; /* the end of the last snapshot */
	uint64_t refused;     /* BPF's count at that time */
	bool confused;	      /* two tasks had one key since the last snapshot */
	bool warned;
};

/* It holds for each CPU from its next switch or flush. */
void task_split_set_scope(struct task_split *split, const struct task_scope *scope);

/* For every row that is drained, even one that is thrown away: later rows rely on its note. */
void task_split_read_note(struct task_split *split, const struct row_head *row);

/*
 * Replaces each key in a snapshot by its cgroup's id, and sets the task beside it if the scope has
 * it. The tree must be current.
 */
void task_split_resolve(struct task_split *split, struct snapshot *snapshot);

/* No tally may be left that has its tasks. */
void task_split_free(struct task_split *split);
