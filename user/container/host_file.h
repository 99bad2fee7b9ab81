/* Reading files that others control, below the host's root. */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/vec.h"

#define ANY_OWNER ((uid_t)-1)

enum {
	HOST_FILE_BYTES_MAX = 4 << 20,
	HOST_FILE_VALUES_MAX = 100000, /* in JSON, where an empty list costs 40 times its text */
};

/* Links are followed, but never out of root. */
struct host_file {
	int root;
	const char *path;
	uid_t owner; /* a user's link to someone else's file is refused */
};

/* The functions below set errno when they fail. They open no FIFO and no device. */
int host_file_stat(const struct host_file *file, struct stat *status);

/* When the file last changed, or 0 if that is so recent that a further change might not show. */
uint64_t host_file_changed_ns(const struct stat *status);

/* The text of a regular, non-empty file, which the caller frees, or NULL. len may be NULL. */
char *host_file_read(const struct host_file *file, size_t *len);

/* Adds a directory's names, less those that start with a dot. Past `limit` it stops, with EFBIG. */
int host_file_list(const struct host_file *file, size_t limit, struct strings *names);

/* NULL if text is not JSON or has too many values. The caller drops the reference. */
json_t *host_json_parse(const char *text);
