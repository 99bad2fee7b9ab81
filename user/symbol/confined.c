#include "symbol/confined.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"

/* The kernel gives up on a ".." if anything at all is renamed or mounted meanwhile. */
enum { RACE_RETRIES = 8 };

static int or_errno(long fd)
{
	return fd < 0 ? -errno : (int)fd;
}

static int resolve(int root, const char *path, int flags)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd = -EAGAIN;

	for (int i = 0; i < RACE_RETRIES && fd == -EAGAIN; i++)
		fd = or_errno(syscall(SYS_openat2, root, path, &how, sizeof(how)));
	return fd;
}

/* The kernel's own files pass for regular, but reading one may block or consume it. */
static bool holds_data(int fd)
{
	struct statfs fs;
	struct stat st;

	if (fstat(fd, &st) || !S_ISREG(st.st_mode) || fstatfs(fd, &fs))
		return false;
	return fs.f_type != PROC_SUPER_MAGIC && fs.f_type != SYSFS_MAGIC &&
	       fs.f_type != DEBUGFS_MAGIC && fs.f_type != TRACEFS_MAGIC;
}

/* Takes an O_PATH descriptor, which has touched nothing yet. O_NONBLOCK is for leases. */
static int open_for_reading(int handle)
{
	char path[32];
	int fd = -EINVAL;

	if (handle < 0)
		return handle;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	if (holds_data(handle))
		fd = or_errno(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
	close(handle);
	return fd;
}

int confined_directory(int root, const char *path)
{
	return resolve(root, path, O_DIRECTORY);
}

int confined_open(int root, const char *path)
{
	return open_for_reading(resolve(root, path, 0));
}

int confined_open_link(const char *path)
{
	return open_for_reading(or_errno(open(path, O_PATH | O_CLOEXEC)));
}

int confined_root_of(const char *procfs, pid_t pid, ino_t mount_ns)
{
	char path[PATH_MAX];
	struct stat ns;
	int process, root;

	/* Through one descriptor, both look-ups concern one process even if its pid is reused. */
	snprintf(path, sizeof(path), "%s/%d", procfs, pid);
	process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process < 0)
		return -errno;
	if (fstatat(process, "ns/mnt", &ns, 0))
		root = -errno;
	else if (ns.st_ino != mount_ns)
		root = -ESRCH;
	else
		root = or_errno(openat(process, "root", O_PATH | O_DIRECTORY | O_CLOEXEC));
	close(process);
	return root;
}

int confined_root_in(const char *procfs, ino_t mount_ns, pid_t *hint)
{
	int root = confined_root_of(procfs, getpid(), mount_ns);
	DIR *all;

	if (root < 0)
		root = confined_root_of(procfs, *hint, mount_ns);
	if (root >= 0)
		return root;
	all = opendir(procfs);
	if (!all)
		return -errno;
	for (struct dirent *entry; root < 0 && (entry = readdir(all));) {
		*hint = (pid_t)strtol(entry->d_name, NULL, 10);
		if (*hint > 0)
			root = confined_root_of(procfs, *hint, mount_ns);
	}
	closedir(all);
	return root < 0 ? -ESRCH : root;
}

uint64_t confined_written_ns(const struct stat *st)
{
	uint64_t modified = st->st_mtim.tv_sec * NS_PER_SEC + st->st_mtim.tv_nsec;
	uint64_t changed = st->st_ctim.tv_sec * NS_PER_SEC + st->st_ctim.tv_nsec;

	return modified < changed ? modified : changed;
}
