#include "host/tracefs.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "host/directory.h"

enum { DIRECTORY = O_RDONLY | O_DIRECTORY | O_CLOEXEC, ID_MAX_BYTES = 32 };

static int open_detached(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC), root = -1, events = -1;

	if (context < 0)
		return -1;
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	if (root >= 0) {
		events = openat(root, "events", DIRECTORY);
		close(root);
	}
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
	if (events < 0 && is_live(sysfs))
		events = open_detached();
	if (events >= 0)
		return events;
	if (code == ENOENT)
		return error_set(err, -ENODEV,
				 "tracepoints need tracefs: run as root, or have it mounted with "
				 "'mount -t tracefs tracefs %s/kernel/tracing'",
				 sysfs);
	return error_set(err, -code,
			 "cannot read the tracepoints in %s/kernel/tracing (%s): run as root",
			 sysfs, strerror(code));
}

static bool read_id(int events, const char *system, const char *name, uint64_t *id)
{
	char *path = xasprintf("%s/%s/id", system, name), *text;
	int fd = openat(events, path, O_RDONLY | O_CLOEXEC);
	bool valid;

	free(path);
	if (fd < 0)
		return false;
	text = file_read_fd(fd, ID_MAX_BYTES, NULL);
	valid = text && parse_u64(text, id) == 0;
	free(text);
	close(fd);
	return valid;
}

static void find_in_system(int events, const char *system, const char *pattern,
			   struct tracepoints *found)
{
	struct strings names = { 0 };
	uint64_t id;

	directory_list(&names, events, "%s", system);
	vec_each(name, &names)
		if (fnmatch(pattern, *name, FNM_CASEFOLD) == 0 &&
		    read_id(events, system, *name, &id))
			vec_push(found,
				 (struct tracepoint){ xasprintf("%s:%s", system, *name), id });
	strings_free(&names);
}

void tracefs_find(int events, const char *pattern, struct tracepoints *found)
{
	const char *colon = strchr(pattern, ':');
	struct strings systems = { 0 };
	char *wanted;
	uint64_t id;

	if (!colon)
		return;
	wanted = xstrndup(pattern, colon - pattern);
	/* A name as the kernel spells it needs no search. */
	if (*wanted && !strpbrk(pattern, "./") && read_id(events, wanted, colon + 1, &id))
		vec_push(found, (struct tracepoint){ xstrdup(pattern), id });
	else
		directory_list(&systems, events, ".");
	vec_each(system, &systems)
		if (fnmatch(wanted, *system, FNM_CASEFOLD) == 0)
			find_in_system(events, *system, colon + 1, found);
	strings_free(&systems);
	free(wanted);
}

void tracepoints_free(struct tracepoints *list)
{
	vec_each(tracepoint, list)
		free(tracepoint->name);
	vec_free(list);
}
