/*
 * Opening files where someone else decides what a path leads to. A descriptor or -errno comes back.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* A directory, resolved as if root were "/": neither ".." nor a link leads out of it. */
int confined_directory(int root, const char *path);

/* The same for reading a regular file. A FIFO or a device is never opened, and gives -EINVAL. */
int confined_open(int root, const char *path);

/* For reading the regular file behind one of procfs's links, such as those in map_files. */
int confined_open_link(const char *path);

/* The root directory of a process, if it is alive and in this mount namespace. */
int confined_root_of(const char *procfs, pid_t pid, ino_t mount_ns);

/* The root of any process in this mount namespace. Tries *hint first, and leaves the pid there. */
int confined_root_in(const char *procfs, ino_t mount_ns, pid_t *hint);

/*
 * When a file was last written, since the Unix epoch. An mtime that was set ahead does not count.
 */
uint64_t confined_written_ns(const struct stat *st);
