#include "cgroup/mount.h"

#include <errno.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"

/* The cgroup mounts in the mount table. */
struct candidates {
	char *v2, *v1[CONTROLLER_COUNT];
	bool any_v1;
};

static const char *const v1_names[CONTROLLER_COUNT] = { "cpu",	  "memory",  "blkio",
							"cpuset", "freezer", "perf_event" };

static uint64_t inode_of(const char *path)
{
	struct stat info;

	return stat(path, &info) ? 0 : info.st_ino;
}

/* Of two mounts of one hierarchy, the one that shows more of it has the older cgroup at its top. */
static void offer(char **best, const char *path)
{
	uint64_t id = inode_of(path);

	if (!id || (*best && inode_of(*best) <= id))
		return;
	free(*best);
	*best = xstrdup(path);
}

static bool is_within(const char *path, const char *directory)
{
	const char *rest = text_after(path, directory);

	return rest && (!*rest || *rest == '/' || strcmp(directory, "/") == 0);
}

static int list_mounts(struct candidates *found, const char *procfs, const char *within,
		       struct error *err)
{
	char *table = xasprintf("%s/self/mounts", procfs);
	FILE *file = setmntent(table, "re");
	int ret = file ? 0 : error_errno(err, "cannot read %s", table);
	const struct mntent *entry;

	while (file && (entry = getmntent(file))) {
		bool v1 = strcmp(entry->mnt_type, "cgroup") == 0;

		if (!is_within(entry->mnt_dir, within))
			continue;
		found->any_v1 |= v1;
		if (strcmp(entry->mnt_type, "cgroup2") == 0)
			offer(&found->v2, entry->mnt_dir);
		for (int i = 0; v1 && i < CONTROLLER_COUNT; i++)
			if (hasmntopt(entry, v1_names[i]))
				offer(&found->v1[i], entry->mnt_dir);
	}
	if (file)
		endmntent(file);
	free(table);
	return ret;
}

static int find_v1_hierarchy(struct cgroup_mount *mount, const char *procfs, struct error *err)
{
	char *text = file_read("%s/self/cgroup", procfs), *rest = text, *line;

	if (!text)
		return error_errno(err, "cannot read %s/self/cgroup", procfs);
	while (!mount->hierarchy && (line = strsep(&rest, "\n"))) {
		const char *number = strsep(&line, ":"), *controllers = strsep(&line, ":");

		if (controllers && strstr(controllers, "perf_event"))
			mount->hierarchy = (int)strtol(number, NULL, 10);
	}
	free(text);
	if (!mount->hierarchy)
		return error_set(err, -ENOENT, "%s/self/cgroup does not list perf_event", procfs);
	return 0;
}

static bool same_filesystem(const char *a, const char *b)
{
	struct stat one, other;

	return b && !stat(a, &one) && !stat(b, &other) && one.st_dev == other.st_dev;
}

/*
 * given is a hierarchy itself, or a directory such as a hybrid host's /sys/fs/cgroup that has some.
 */
static int choose(struct cgroup_mount *mount, const char *given, const char *procfs,
		  struct error *err)
{
	struct candidates found = { 0 };
	struct statfs info = { 0 };
	const char *perf_event;
	bool is_v2, is_v1;
	int ret;

	if (given && statfs(given, &info))
		return error_errno(err, "cannot look at %s", given);
	is_v2 = info.f_type == CGROUP2_SUPER_MAGIC;
	is_v1 = info.f_type == CGROUP_SUPER_MAGIC;
	ret = list_mounts(&found, procfs, given && !is_v2 && !is_v1 ? given : "/", err);
	perf_event = found.v1[CONTROLLER_PERF_EVENT];
	if (is_v2 || (!is_v1 && found.v2)) {
		mount->path = xstrdup(is_v2 ? given : found.v2);
		mount->mode = found.any_v1 ? CGROUP_HYBRID : CGROUP_V2;
	} else if (is_v1 ? same_filesystem(given, perf_event) : perf_event != NULL) {
		mount->path = xstrdup(is_v1 ? given : perf_event);
		mount->mode = CGROUP_V1;
	}
	memcpy(mount->v1_paths, found.v1, sizeof(found.v1));
	free(found.v2);
	return ret;
}

int cgroup_mount_find(struct cgroup_mount *mount, const struct host_paths *paths, struct error *err)
{
	char *given = paths->cgroup_mount ? realpath(paths->cgroup_mount, NULL) : NULL;
	int ret;

	*mount = (struct cgroup_mount){ 0 };
	if (paths->cgroup_mount && !given)
		return error_usage(err, "--cgroup-mount %s: %s", paths->cgroup_mount,
				   strerror(errno));
	ret = choose(mount, given, paths->procfs, err);
	free(given);
	if (ret)
		return ret;
	if (!mount->path && paths->cgroup_mount)
		return error_usage(err,
				   "--cgroup-mount %s: name a mount of cgroup2, or of cgroup v1's "
				   "perf_event controller",
				   paths->cgroup_mount);
	if (!mount->path)
		return error_set(err, -ENOENT,
				 "neither cgroup2 nor v1's perf_event controller is mounted; try "
				 "'mount -t cgroup2 none /sys/fs/cgroup', or --cgroup-mount DIR");
	mount->root_id = inode_of(mount->path);
	if (!mount->root_id)
		return error_errno(err, "cannot look at %s", mount->path);
	return mount->mode == CGROUP_V1 ? find_v1_hierarchy(mount, paths->procfs, err) : 0;
}

void cgroup_mount_free(struct cgroup_mount *mount)
{
	free(mount->path);
	for (int i = 0; i < CONTROLLER_COUNT; i++)
		free(mount->v1_paths[i]);
	*mount = (struct cgroup_mount){ 0 };
}
