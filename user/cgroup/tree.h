/* The cgroups that exist, and those that are gone but still have counts. */
#pragma once

#include "base/pointer_map.h"
#include "base/vec.h"
#include "cgroup/labels.h"

/* Owners of counts that are not cgroups. The kernel never gives out these ids. */
#define CGROUP_ID_IDLE UINT64_MAX
#define CGROUP_ID_LOST (UINT64_MAX - 1)
#define CGROUP_ID_UNCORE (UINT64_MAX - 2)

/* What is needed for every count comes first, so that it shares a cache line. */
struct cgroup {
	uint64_t id;	       /* the kernel's; a path made again gets a new one */
	struct cgroup *parent; /* NULL for the root and for the owners above */
	int depth;	       /* 0 for the root */
	unsigned int holds;
	uint64_t removed_ns;	  /* 0 while it exists */
	struct labels *labels;	  /* owned; NULL until namer_labels() is asked */
	struct file_state *files; /* counting/file_state.c's; NULL until its files are read */

	struct cgroup *next, *prev; /* a utlist list in order of serial, so parents come first */
	uint64_t made_ns;	    /* 0 unless we saw that happen */
	uint64_t serial;	    /* rises in the order in which the tree learned of them */
	char *path;		    /* "/", "/a/b" or "[idle]"; untrusted bytes */
	const char *name;	    /* the last part of path */
	unsigned int scan;	    /* the last scan that saw it */
};

struct cgroup_tree {
	struct cgroup *root; /* the head of the list of all */
	struct cgroup *idle, *lost, *uncore;
	struct pointer_map by_id;
	VEC(struct cgroup *) removed;
	uint64_t keep_from_ns; /* unless 0, no prune frees what was removed then or later */
	uint64_t serial;       /* the newest cgroup's */
	unsigned int scans;
};

#define cgroup_each(each, tree) \
	for (struct cgroup * (each) = (tree)->root; (each); (each) = (each)->next)

struct cgroup_tree *cgroup_tree_new(uint64_t root_id);
void cgroup_tree_free(struct cgroup_tree *tree);

/* Finds the owners that are not cgroups too. NULL if the id is unknown. */
static inline struct cgroup *cgroup_tree_find(const struct cgroup_tree *tree, uint64_t id)
{
	return pointer_map_find(&tree->by_id, id);
}

/* The oldest cgroup whose serial is above this one, or NULL; `next` leads to the rest. */
struct cgroup *cgroup_tree_since(const struct cgroup_tree *tree, uint64_t serial);

/*
 * Returns the cgroup, which takes this name if it was known by another. NULL if parent is unknown.
 */
struct cgroup *cgroup_tree_add(struct cgroup_tree *tree, uint64_t id, uint64_t parent_id,
			       const char *name);

/* For a tree that spans several boots, in which ids repeat and cgroup_tree_find() is of no use. */
struct cgroup *cgroup_tree_add_child(struct cgroup_tree *tree, uint64_t id, struct cgroup *parent,
				     const char *name);

/* Only cgroup v1 can rename. The cgroup and its descendants lose their labels. */
void cgroup_rename(struct cgroup *top, const char *name);
void cgroup_tree_remove(struct cgroup_tree *tree, uint64_t id, uint64_t now);

/* Frees one that nobody holds. The caller takes it off the list of the removed. */
void cgroup_tree_forget(struct cgroup_tree *tree, struct cgroup *cgroup);

/* Frees the cgroups that were removed before this time and that nobody holds. */
void cgroup_tree_prune(struct cgroup_tree *tree, uint64_t before_ns);

/* Adds the cgroups under mount, and marks those that are no longer there as removed. */
int cgroup_tree_scan(struct cgroup_tree *tree, const char *mount, struct error *err);

/* Whoever keeps a pointer across a prune holds the cgroup. A child holds its parent. */
static inline struct cgroup *cgroup_hold(struct cgroup *cgroup)
{
	cgroup->holds++;
	return cgroup;
}

static inline void cgroup_release(struct cgroup *cgroup)
{
	cgroup->holds--;
}

static inline void cgroup_prefetch(const struct cgroup *cgroup)
{
	prefetch(cgroup, offsetof(struct cgroup, next));
}

static inline bool cgroup_outlives(const struct cgroup *cgroup, uint64_t time_ns)
{
	return !cgroup->removed_ns || cgroup->removed_ns > time_ns;
}

static inline bool cgroup_is_real(const struct cgroup *cgroup)
{
	return cgroup->id < CGROUP_ID_UNCORE;
}
