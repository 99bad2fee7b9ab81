#include "unit/cgroups.h"

static struct cgroup *child_of(struct cgroup_tree *tree, struct cgroup *parent, const char *name)
{
	for (struct cgroup *each = parent->next; each; each = each->next)
		if (each->parent == parent && !each->removed_ns && strcmp(each->name, name) == 0)
			return each;
	return cgroup_tree_add(tree, 1000 + tree->serial, parent->id, name);
}

struct cgroup *cgroups_make(struct cgroup_tree *tree, const char *path)
{
	char *copy = xstrdup(path), *rest;
	struct cgroup *cgroup = tree->root;

	for (char *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		cgroup = child_of(tree, cgroup, name);
	free(copy);
	return cgroup;
}
