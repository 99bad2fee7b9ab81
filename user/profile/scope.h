/* Which cgroup a sample is credited to. */
#pragma once

#include "profile/profile.h"
#include "select/selection.h"

/* All borrowed. */
struct scope {
	struct cgroup_tree *tree;
	struct namer *namer;
	struct selection *selection; /* NULL: every cgroup stands for itself */
	bool by_label;		     /* the selection depends on names, which may come late */
};

/*
 * The nearest chosen cgroup at or above this one. NULL if there is none and never will be. While
 * that is open, the cgroup itself stands in until scope_settle().
 */
struct cgroup *scope_owner(const struct scope *scope, uint64_t cgroup_id, uint64_t now);

/* Gives each stack its final cgroup, or none. */
void scope_settle(const struct scope *scope, struct profile *profile, uint64_t now);
