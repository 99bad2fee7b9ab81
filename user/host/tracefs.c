#include "host/tracefs.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"

enum { DIRECTORY = O_RDONLY | O_DIRECTORY | O_CLOEXEC, ID_MAX_BYTES = 32 };

/* Returns a descriptor or a negative errno. */
static int open_detached(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC), root = -1, events;

	if (context < 0)
		return -errno;
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	events = root < 0 ? -1 : openat(root, "events", DIRECTORY);
	if (events < 0)
		events = -errno;
	if (root >= 0)
		close(root);
	close(context);
	return events;
}

/* A copy of another machine's sysfs must not be given this kernel's tracepoints. */
static bool is_live(const char *sysfs)
{
	struct statfs fs;

	return statfs(sysfs, &fs) == 0 && fs.f_type == SYSFS_MAGIC;
}

int tracefs_open(const char *sysfs, struct error *err)
{
	char *path = xasprintf("%s/kernel/tracing/events", sysfs);
	int events = open(path, DIRECTORY), code = errno;

	free(path);
	if (events >= 0)
		return events;
	if (code != ENOENT)
		return error_set(err, -code,
				 "cannot read the tracepoints in %s/kernel/tracing: %s%s", sysfs,
				 strerror(code), code == EACCES ? "; run as root" : "");
	if (!is_live(sysfs))
		return error_set(err, -ENODEV,
				 "%s has no kernel/tracing/events, and so no tracepoints", sysfs);
	events = open_detached();
	if (events >= 0)
		return events;
	return error_set(err, -ENODEV,
			 "tracepoints need tracefs, which we cannot mount (%s): %shave it mounted "
			 "with 'mount -t tracefs tracefs %s/kernel/tracing'",
			 strerror(-events), events == -EPERM ? "run as root, or " : "", sysfs);
}

/* Control files stand among the directories, and ftrace's own events have no id. */
static int unless_absent(int code)
{
	return code == -ENOENT || code == -ENOTDIR || code == -ENAMETOOLONG ? 0 : code;
}

static int add_tracepoint(int events, const char *system, const char *name,
			  struct tracepoints *found)
{
	char *path = xasprintf("%s/%s/id", system, name);
	int fd = openat(events, path, O_RDONLY | O_CLOEXEC);
	char *text = fd < 0 ? NULL : file_read_fd(fd, ID_MAX_BYTES, NULL);
	uint64_t id = 0;
	int ret = text ? parse_u64(text, &id) : -errno;

	if (text && ret == 0)
		vec_push(found, (struct tracepoint){ xasprintf("%s:%s", system, name), id });
	if (fd >= 0)
		close(fd);
	free(text);
	free(path);
	return unless_absent(ret);
}

static int search_system(int events, const char *system, const char *pattern,
			 struct tracepoints *found)
{
	struct strings names = { 0 };
	int ret = unless_absent(directory_list(&names, events, "%s", system));

	vec_each(name, &names)
		if (ret == 0 && fnmatch(pattern, *name, FNM_CASEFOLD) == 0)
			ret = add_tracepoint(events, system, *name, found);
	strings_free(&names);
	return ret;
}

int tracefs_find(int events, const char *pattern, struct tracepoints *found, struct error *err)
{
	char *copy = xstrdup(pattern), *name = copy, *wanted = strsep(&name, ":");
	struct strings systems = { 0 };
	size_t before = found->len;
	int ret = 0;

	/* A name as the kernel spells it needs no search. */
	if (name && *wanted && !strpbrk(pattern, "./"))
		ret = add_tracepoint(events, wanted, name, found);
	if (name && ret == 0 && found->len == before)
		ret = directory_list(&systems, events, ".");
	vec_each(system, &systems)
		if (ret == 0 && fnmatch(wanted, *system, FNM_CASEFOLD) == 0)
			ret = search_system(events, *system, name, found);
	strings_free(&systems);
	free(copy);
	return ret < 0 ? error_set(err, -EIO, "cannot read tracefs: %s", strerror(-ret)) : 0;
}

void tracepoints_free(struct tracepoints *list)
{
	vec_each(tracepoint, list)
		free(tracepoint->name);
	vec_free(list);
}
