/* Stacks merged by their common beginnings. */
#pragma once

#include "profile/profile.h"

struct call_node {
	struct call_node *parent;
	const char *name;
	uintptr_t kernel; /* a bool, as wide as the two above, with which it makes the key */
	struct weight total, self;
	VEC(struct call_node *) children;
	UT_hash_handle hh;
};

/* A zeroed one is empty. It must not move, and borrows its names. */
struct call_tree {
	struct call_node root;
	struct call_node *nodes;
};

/*
 * Adds the frames of stack from one index, which the root stands for, to another. A function that
 * calls itself appears once, and functions that call each other go round once.
 */
void call_tree_add(struct call_tree *tree, const struct stack *stack, size_t from, size_t to);

/* Puts the heaviest child first, and drops the nodes whose period is below `least`. */
void call_tree_rank(struct call_tree *tree, double least);

/* All of a profile: cgroups, then commands, then frames from the outermost, in order of name. */
void call_tree_of_profile(struct call_tree *tree, const struct profile *profile);

void call_tree_free(struct call_tree *tree);
