/* Files and directories that name many containers: read once, and again when they change. */
#pragma once

#include "container/host_file.h"
#include "container/runtime_info.h"

/* A zeroed one is empty. */
struct info_cache {
	VEC(struct cached_list) lists;
};

/* One of info_from_*(). It is given the text of a file, or each name in a directory. */
typedef void info_lister(struct info_list *list, const char *text);

/*
 * What the file says about id, valid until the next call, or NULL with errno set. Unless `fresh`
 * is set, an earlier version of the file will do. Adds the bytes that it had to parse to *cost.
 */
const struct runtime_info *info_cache_find(struct info_cache *cache, const struct host_file *file,
					   info_lister *lister, const char *id, bool fresh,
					   size_t *cost);
void info_cache_free(struct info_cache *cache);
