/*
 * Files and directories that name many containers at once: read once, and again when they change.
 */
#pragma once

#include "container/facts.h"
#include "container/host_file.h"

/* A zeroed one is empty. */
struct facts_cache {
	VEC(struct cached_list) lists;
};

/* One of facts_from_*(). It is given the text of a file, or each name in a directory. */
typedef void facts_lister(struct facts_list *list, const char *text);

/*
 * The facts that file has about id, valid until the next call, or NULL with errno set. Adds the
 * bytes that it had to parse to *cost.
 */
const struct facts *facts_cache_find(struct facts_cache *cache, const struct host_file *file,
				     facts_lister *lister, const char *id, size_t *cost);
void facts_cache_free(struct facts_cache *cache);
