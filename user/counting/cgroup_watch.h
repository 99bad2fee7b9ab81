/* Keeps a cgroup tree current, from the kernel's own notice of each mkdir and rmdir. */
#pragma once

#include "cgroup/mount.h"
#include "cgroup/tree.h"

struct cgroup_watch;

/* Fills tree with the cgroups that exist. Call libbpf_prepare() first. Both are borrowed. */
int cgroup_watch_open(const struct cgroup_mount *mount, struct cgroup_tree *tree,
		      struct cgroup_watch **out, struct error *err);
void cgroup_watch_close(struct cgroup_watch *watch);

/* Readable when so many notices are waiting that an update is due. A few do not wake it. */
int cgroup_watch_fd(const struct cgroup_watch *watch);

/* Afterwards the tree has every cgroup under the mount that had a task before this call. */
int cgroup_watch_update(struct cgroup_watch *watch, struct error *err);

/*
 * If the tree lacks this owner because all news of it was lost, puts it under the root and returns
 * true. Call it after an update.
 */
bool cgroup_watch_adopt(struct cgroup_watch *watch, uint64_t id);
