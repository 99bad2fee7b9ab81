/* Cgroup trees that exist only in a test. */
#pragma once

#include "cgroup/tree.h"

/* The live cgroup at path, which is added with its ancestors if need be. */
struct cgroup *cgroups_make(struct cgroup_tree *tree, const char *path);
