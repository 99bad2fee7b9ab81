/* Stacks merged by their common beginnings. Only the nodes that will be shown are ever made. */
#pragma once

#include "profile/profile.h"

/* A way through a stack, one step for each level of a tree. */
struct call_path {
	const struct stack *stack;
	uint32_t *steps; /* indexes of frames; NULL for all of them, from the outermost */
	uint32_t len;
	uint32_t owners; /* 2 if the stack's cgroup and command are the first steps, or else 0 */
};

struct call_paths {
	struct call_path *at;
	size_t len, cap;
};

struct call_step {
	const char *name;
	bool kernel;
	const struct cgroup *cgroup; /* if that is what the step is */
};

/* A tree borrows its names. */
struct call_node {
	struct call_step step;
	struct weight total;
	VEC(struct call_node) children;
};

struct call_step call_path_step(const struct call_path *path, size_t level);

/* In order of name, level by level. */
int call_path_compare(const void *left, const void *right);

/*
 * Adds the frames of stack after one index and up to another. A function that calls itself appears
 * once, and functions that call each other go round once.
 */
void call_paths_add(struct call_paths *paths, const struct stack *stack, size_t from, size_t to);

/* Every stack, sorted. Beside a baseline, whose cgroups are others, they have no owners. */
struct call_paths call_paths_of_profile(const struct profile *profile);
void call_paths_free(struct call_paths *paths);

/* Takes the paths. Leaves out nodes with a period below `least`. Children are in name order. */
struct call_node call_tree_build(struct call_paths paths, double least);

/* Puts the heaviest child first, throughout. */
void call_tree_rank(struct call_node *node);
void call_tree_free(struct call_node *node);
