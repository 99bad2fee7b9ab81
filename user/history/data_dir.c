#include "history/data_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/log.h"
#include "base/unix_socket.h"
#include "history/store.h"

/* Only its owner can open it, so no reader can keep a collector out. */
#define LOCK_NAME "lock"

/* Returns -1 and sets errno if it fails. */
static int open_in(const struct data_dir *dir, const char *name, int flags)
{
	char *path = xasprintf("%s/%s", dir->path, name);
	int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);

	free(path);
	return fd;
}

static void share_file(const struct data_dir *dir, int fd)
{
	fchmod(fd, dir->group != NO_GROUP && !fchown(fd, -1, dir->group) ? 0640 : 0600);
}

static bool has_only_history(DIR *listing)
{
	static const char *const others[] = { ".", "..", LOCK_NAME, "lost+found" };

	for (const struct dirent *entry; (entry = readdir(listing));) {
		bool known = is_segment_file(entry->d_name);

		for (size_t i = 0; i < ARRAY_SIZE(others); i++)
			known |= strcmp(entry->d_name, others[i]) == 0;
		if (!known)
			return false;
	}
	return true;
}

static void share_files(const struct data_dir *dir, DIR *listing)
{
	rewinddir(listing);
	for (const struct dirent *entry; (entry = readdir(listing));) {
		int fd =
			is_segment_file(entry->d_name) ? open_in(dir, entry->d_name, O_RDONLY) : -1;
		struct stat status;

		if (fd < 0)
			continue;
		/* Where others can write, it may be a link to any file. */
		if (!fstat(fd, &status) && status.st_uid == geteuid() && status.st_nlink == 1)
			share_file(dir, fd);
		close(fd);
	}
}

/*
 * A directory that has other uses keeps its mode. New files get their group from the directory,
 * since the collector gives up the right to choose one.
 */
static void make_private(const struct data_dir *dir)
{
	bool shared = dir->group != NO_GROUP;
	mode_t mode = !shared ? 0700 : dir->group == getegid() ? 0750 : S_ISGID | 0750;
	DIR *listing = opendir(dir->path);
	struct stat status;
	int fd;

	if (!listing)
		return;
	fd = dirfd(listing);
	if (!fstat(fd, &status) && status.st_uid == geteuid() && !(status.st_mode & S_ISVTX) &&
	    ((status.st_mode & ALLPERMS) != mode || (shared && status.st_gid != dir->group)) &&
	    has_only_history(listing))
		fchmod(fd, shared && fchown(fd, -1, dir->group) ? 0700 : mode);
	share_files(dir, listing);
	if (shared && !fstat(fd, &status) && status.st_gid != dir->group)
		log_warn(
			"the socket's group cannot read the history in %s; keep other files out of "
			"it, and restart",
			dir->path);
	closedir(listing);
}

static bool is_locked(const struct data_dir *dir)
{
	char *path = xasprintf("%s/" LOCK_NAME, dir->path);
	struct stat held, named;
	bool same = dir->lock >= 0 && !fstat(dir->lock, &held) && !lstat(path, &named) &&
		    held.st_dev == named.st_dev && held.st_ino == named.st_ino;

	free(path);
	return same;
}

/* The directories above it are open to all, so that the group can reach it. */
static int make_directory(const char *path, mode_t mode)
{
	char *parent;

	if (!mkdir(path, mode))
		return chmod(path, mode);
	if (errno != ENOENT)
		return errno == EEXIST ? 0 : -1;
	parent = xstrndup(path, (strrchr(path, '/') ?: path) - path);
	if (*parent && !make_directory(parent, 0755) && !mkdir(path, mode)) {
		free(parent);
		return chmod(path, mode);
	}
	free(parent);
	return -1;
}

int data_dir_acquire(struct data_dir *dir, struct error *err)
{
	if (is_locked(dir))
		return 0;
	data_dir_release(dir);
	if (make_directory(dir->path, 0700))
		return error_errno(err, "cannot make the data directory %s", dir->path);
	dir->lock = open_in(dir, LOCK_NAME, O_RDONLY | O_CREAT);
	if (dir->lock < 0)
		return error_errno(err, "cannot write to the data directory %s", dir->path);
	if (flock(dir->lock, LOCK_EX | LOCK_NB)) {
		int ret = errno == EWOULDBLOCK
				  ? error_set(err, -EBUSY,
					      "another collector is recording to %s; stop it, or "
					      "choose another --data-dir",
					      dir->path)
				  : error_errno(err, "cannot lock %s", dir->path);

		data_dir_release(dir);
		return ret;
	}
	make_private(dir);
	return 0;
}

void data_dir_release(struct data_dir *dir)
{
	if (dir->lock >= 0)
		close(dir->lock);
	dir->lock = -1;
}

int data_dir_create(const struct data_dir *dir, const char *name, struct error *err)
{
	struct error ignored;
	int fd;

	data_dir_remove(dir, name, &ignored);
	fd = open_in(dir, name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL);
	if (fd < 0)
		return error_errno(err, "cannot make a file in %s", dir->path);
	share_file(dir, fd);
	return fd;
}

int data_dir_append(const struct data_dir *dir, const char *name, off_t size)
{
	int fd = open_in(dir, name, O_WRONLY | O_APPEND);
	off_t end = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	int ret = end < 0 || (end > size && ftruncate(fd, size)) ? -errno
		  : end < size					 ? -ENOENT
								 : fd;

	if (ret < 0 && fd >= 0)
		close(fd);
	return ret;
}

int data_dir_remove(const struct data_dir *dir, const char *name, struct error *err)
{
	char *path = xasprintf("%s/%s", dir->path, name);
	int ret = unlink(path) && errno != ENOENT ? error_errno(err, "cannot delete %s", path) : 0;

	free(path);
	return ret;
}

int data_dir_sync(const struct data_dir *dir, struct error *err)
{
	int fd = open_in(dir, ".", O_RDONLY | O_DIRECTORY);
	int ret = fd < 0 || fsync(fd) ? error_errno(err, "cannot write to %s", dir->path) : 0;

	if (fd >= 0)
		close(fd);
	return ret;
}
