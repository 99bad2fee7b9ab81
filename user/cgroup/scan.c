/* cgroup_tree_scan(): a walk that needs two descriptors, however deep the tree is. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "cgroup/tree.h"

struct walk {
	struct cgroup_tree *tree;
	VEC(struct cgroup *) pending; /* listed, and not yet entered */
	struct cgroup *here;
	int fd; /* of here */
};

/* Listing a cgroup's dozens of files costs several times as much as asking for its link count. */
static bool may_have_children(int parent_fd, const char *name)
{
	struct stat info;

	return fstatat(parent_fd, name, &info, AT_SYMLINK_NOFOLLOW) || info.st_nlink != 2;
}

static void note_entry(struct walk *walk, const struct dirent64 *entry)
{
	struct cgroup *child;

	if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
		return;
	/* A cgroup's id is the inode number of its directory. */
	child = cgroup_tree_add(walk->tree, entry->d_ino, walk->here->id, entry->d_name);
	child->scan = walk->tree->scans;
	if (may_have_children(walk->fd, entry->d_name))
		vec_push(&walk->pending, child);
}

static int list_children(struct walk *walk)
{
	_Alignas(struct dirent64) char buffer[32768];
	ssize_t len;

	while ((len = getdents64(walk->fd, buffer, sizeof(buffer))) > 0) {
		const struct dirent64 *entry;

		for (ssize_t at = 0; at < len; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(buffer + at);
			note_entry(walk, entry);
		}
	}
	return len < 0 && errno != ENOENT ? -errno : 0;
}

static int step(struct walk *walk, const char *name, struct cgroup *to)
{
	int fd = openat(walk->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	close(walk->fd);
	walk->fd = fd;
	walk->here = to;
	return 0;
}

static int visit(struct walk *walk, struct cgroup *cgroup)
{
	struct stat info;
	int ret = 0;

	while (!ret && walk->here != cgroup->parent)
		ret = step(walk, "..", walk->here->parent);
	if (ret)
		return ret;
	ret = step(walk, cgroup->name, cgroup);
	if (ret == -EACCES)
		log_warn("may not list %s, so what runs below it goes to [lost]", cgroup->path);
	if (ret)
		return ret == -ENOENT || ret == -ENODEV || ret == -EACCES ? 0 : ret;
	if (fstat(walk->fd, &info))
		return -errno;
	/* Another inode means that the path was removed and made again since it was listed. */
	return info.st_ino == cgroup->id ? list_children(walk) : 0;
}

int cgroup_tree_scan(struct cgroup_tree *tree, const char *mount, struct error *err)
{
	struct walk walk = { .tree = tree, .here = tree->root };
	uint64_t now = now_ns();
	int ret;

	walk.fd = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (walk.fd < 0)
		return error_errno(err, "cannot open %s", mount);
	tree->scans++;
	ret = list_children(&walk);
	while (!ret && walk.pending.len)
		ret = visit(&walk, walk.pending.at[--walk.pending.len]);
	close(walk.fd);
	vec_free(&walk.pending);
	if (ret)
		return error_set(err, ret, "cannot list the cgroups in %s%s: %s", mount,
				 walk.here->path, strerror(-ret));
	cgroup_each(cgroup, tree)
		if (cgroup->scan != tree->scans)
			cgroup_tree_remove(tree, cgroup->id, now);
	return 0;
}
