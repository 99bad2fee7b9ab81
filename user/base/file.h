/* Reading small files, such as those of sysfs and procfs. Paths are printf formats. */
#pragma once

#include <stddef.h>
#include <sys/resource.h>

#include "base/cpuset.h"
#include "base/error.h"

/*
 * All that is left in fd, with a NUL after it; the caller frees it. Returns NULL and sets errno,
 * to EFBIG if there are more than `limit` bytes. len may be NULL.
 */
char *file_read_fd(int fd, size_t limit, size_t *len);

/* The text of a file of at most 16 MiB, less trailing white space, or NULL and errno. */
PRINTF_LIKE(1) char *file_read(const char *format, ...);

/* These return 0 or a negative errno, and leave the result alone if the file cannot be read. */
PRINTF_LIKE(2) int file_read_int(int *value, const char *format, ...);
PRINTF_LIKE(2) int file_read_cpuset(struct cpuset *set, const char *format, ...);

/* Raises the limit on descriptors to the hard one. Returns the old limit, or zeros. */
struct rlimit file_allow_many(void);

/* Gives a regular file that others may use the mode 0600, or warns. name is for the warning. */
void file_make_private(int fd, const char *name);
