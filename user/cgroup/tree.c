#include "cgroup/tree.h"

#include <inttypes.h>
#include <limits.h>
#include <utlist.h>

/* Nesting has no limit, so whole paths would take memory by the square of the depth. */
static char *join_path(const struct cgroup *parent, const char *name)
{
	if (!parent->parent)
		return xasprintf("/%s", name);
	if (strlen(parent->path) + strlen(name) + 1 < PATH_MAX)
		return xasprintf("%s/%s", parent->path, name);
	return xasprintf("%.*s/...%" PRIu64 "/%s", PATH_MAX / 2, parent->path, parent->id, name);
}

static void set_name(struct cgroup *cgroup, const char *name)
{
	char *path = cgroup->parent ? join_path(cgroup->parent, name) : xstrdup(name);

	cgroup->name = path + strlen(path) - strlen(name);
	free(cgroup->path);
	cgroup->path = path;
	labels_free(cgroup->labels);
	cgroup->labels = NULL;
}

struct cgroup *cgroup_tree_add_child(struct cgroup_tree *tree, uint64_t id, struct cgroup *parent,
				     const char *name)
{
	struct cgroup *cgroup = xcalloc(1, sizeof(*cgroup));

	cgroup->id = id;
	cgroup->serial = ++tree->serial;
	cgroup->parent = parent ? cgroup_hold(parent) : NULL;
	cgroup->depth = parent ? parent->depth + 1 : 0;
	set_name(cgroup, name);
	DL_APPEND(tree->root, cgroup);
	pointer_map_put(&tree->by_id, id, cgroup);
	return cgroup;
}

static void cgroup_free(struct cgroup *cgroup)
{
	labels_free(cgroup->labels);
	free(cgroup->path);
	free(cgroup);
}

struct cgroup_tree *cgroup_tree_new(uint64_t root_id)
{
	struct cgroup_tree *tree = xcalloc(1, sizeof(*tree));

	cgroup_tree_add_child(tree, root_id, NULL, "/");
	tree->idle = cgroup_tree_add_child(tree, CGROUP_ID_IDLE, NULL, "[idle]");
	tree->lost = cgroup_tree_add_child(tree, CGROUP_ID_LOST, NULL, "[lost]");
	tree->uncore = cgroup_tree_add_child(tree, CGROUP_ID_UNCORE, NULL, "[uncore]");
	return tree;
}

void cgroup_tree_free(struct cgroup_tree *tree)
{
	if (!tree)
		return;
	for (struct cgroup *cgroup = tree->root, *next; cgroup; cgroup = next) {
		next = cgroup->next;
		cgroup_free(cgroup);
	}
	pointer_map_free(&tree->by_id);
	vec_free(&tree->removed);
	free(tree);
}

struct cgroup *cgroup_tree_since(const struct cgroup_tree *tree, uint64_t serial)
{
	struct cgroup *oldest = NULL;

	for (struct cgroup *cgroup = tree->root->prev;
	     oldest != tree->root && cgroup->serial > serial; cgroup = cgroup->prev)
		oldest = cgroup;
	return oldest;
}

static bool is_below(const struct cgroup *cgroup, const struct cgroup *ancestor)
{
	while (cgroup->depth > ancestor->depth)
		cgroup = cgroup->parent;
	return cgroup == ancestor;
}

void cgroup_rename(struct cgroup *top, const char *name)
{
	set_name(top, name);
	for (struct cgroup *cgroup = top->next; cgroup; cgroup = cgroup->next)
		if (is_below(cgroup, top))
			set_name(cgroup, cgroup->name);
}

struct cgroup *cgroup_tree_add(struct cgroup_tree *tree, uint64_t id, uint64_t parent_id,
			       const char *name)
{
	struct cgroup *parent = cgroup_tree_find(tree, parent_id);
	struct cgroup *cgroup = cgroup_tree_find(tree, id);

	if (!parent)
		return NULL;
	if (!cgroup)
		return cgroup_tree_add_child(tree, id, parent, name);
	if (cgroup->parent && strcmp(cgroup->name, name) != 0)
		cgroup_rename(cgroup, name);
	return cgroup;
}

void cgroup_tree_remove(struct cgroup_tree *tree, uint64_t id, uint64_t now)
{
	struct cgroup *cgroup = cgroup_tree_find(tree, id);

	if (!cgroup || !cgroup->parent || cgroup->removed_ns)
		return;
	cgroup->removed_ns = now ? now : 1;
	vec_push(&tree->removed, cgroup);
}

void cgroup_tree_forget(struct cgroup_tree *tree, struct cgroup *cgroup)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the root never leaves */
	DL_DELETE(tree->root, cgroup);
	if (cgroup_tree_find(tree, cgroup->id) == cgroup)
		pointer_map_remove(&tree->by_id, cgroup->id);
	cgroup_release(cgroup->parent);
	cgroup_free(cgroup);
}

void cgroup_tree_prune(struct cgroup_tree *tree, uint64_t before_ns)
{
	size_t kept = 0;

	if (tree->keep_from_ns && tree->keep_from_ns < before_ns)
		before_ns = tree->keep_from_ns;
	vec_each(entry, &tree->removed) {
		struct cgroup *cgroup = *entry;

		if (cgroup->holds || cgroup->removed_ns >= before_ns) {
			tree->removed.at[kept++] = cgroup;
			continue;
		}
		cgroup_tree_forget(tree, cgroup);
	}
	tree->removed.len = kept;
	if (!kept)
		vec_free(&tree->removed);
}
