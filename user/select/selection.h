/* Which cgroups the user asked about. */
#pragma once

#include "container/namer.h"

/*
 * As typed, where "a,b" stands for two. A cgroup is chosen if it matches any path, or every label
 * that has patterns.
 */
struct selection_request {
	struct strings paths;		    /* -G: a path or a glob each */
	struct strings perf_lists;	    /* --for-each-cgroup: names and regular expressions */
	struct strings labels[LABEL_COUNT]; /* --container and the like: a name or a glob each */
	struct strings names;		    /* typed without an option: containers or units */
};

struct chosen {
	struct cgroup *cgroup;
	size_t pattern; /* the first that it matches, counted in the order of the request */
};

struct selection;

bool selection_request_empty(const struct selection_request *request);
void selection_request_free(struct selection_request *request);

/* mount is the prefix that a path may carry, or NULL. The tree must outlive the selection. */
int selection_new(const struct selection_request *request, const char *mount,
		  struct cgroup_tree *tree, struct namer *namer, struct selection **out,
		  struct error *err);
void selection_free(struct selection *selection);

/*
 * Looks at the cgroups that are new or not yet named, and deselects those removed before
 * since_ns. A label chooses only the topmost cgroup that carries it. The first call warns of a
 * name that would match under another option.
 */
void selection_update(struct selection *selection, uint64_t since_ns);

/* The same, with the since_ns of the last update. */
void selection_catch_up(struct selection *selection);

/* As of the last update, in the order in which they were found. */
const struct chosen *selection_chosen(const struct selection *selection, size_t *count);

/* The nearest chosen one among cgroup and its ancestors, or NULL. */
const struct chosen *selection_covering(const struct selection *selection,
					const struct cgroup *cgroup);

/*
 * False if a cgroup with these labels, whose directory has this name, would neither be chosen nor
 * change a warning. The name is NULL for the root, [idle] and the like.
 */
bool selection_may_choose(const struct selection *selection, const char *name,
			  const struct labels *labels);

/* Warns of each pattern that never matched anything. Returns how many there were. */
size_t selection_warn_unmatched(const struct selection *selection);
