/* Gives cgroups their labels, from their paths and from the files that runtimes keep. */
#pragma once

#include "cgroup/tree.h"
#include "host/paths.h"

struct namer;

/* paths must outlive the namer. */
struct namer *namer_new(const struct host_paths *paths);
void namer_free(struct namer *namer);

/*
 * The labels of cgroup, never NULL, kept in cgroup->labels; their strings last as long. Once they
 * are settled this costs one comparison. A NULL namer looks nothing up, for a tree whose labels
 * came from a collector.
 */
const struct labels *namer_labels(struct namer *namer, struct cgroup *cgroup, uint64_t now);

/* Gives renamed containers their new names. Call it at every reading. Accepts a NULL namer. */
void namer_follow_renames(struct namer *namer, const struct cgroup_tree *tree, uint64_t now);

/*
 * How often settled labels were changed. Naming a cgroup can change its ancestors: it may show that
 * a container is a Kubernetes node, or what a pod is called. A rename counts too. Accepts NULL.
 */
uint64_t namer_revisions(const struct namer *namer);
