#include "container/info_cache.h"

#include <errno.h>

enum { LISTS_MAX = 32, NAMES_MAX = 100000, SHORTEST_ID = 8 };

struct cached_list {
	char *path;
	uint64_t inode, changed_ns; /* changed_ns is 0 if it is too recent to trust */
	struct info_list list;	    /* by id */
};

static int compare_listed(const void *a, const void *b)
{
	return strcmp(((const struct info_entry *)a)->id, ((const struct info_entry *)b)->id);
}

/* A listed id may be cut short, since a file's name has only 255 bytes. */
static int compare_id(const void *id, const void *listed)
{
	const char *start = ((const struct info_entry *)listed)->id;

	return strlen(start) < SHORTEST_ID ? strcmp(id, start) : strncmp(id, start, strlen(start));
}

static const struct runtime_info *search(const struct cached_list *cached, const char *id)
{
	const struct info_entry *found = NULL;

	if (cached && cached->list.len)
		found = bsearch(id, cached->list.at, cached->list.len, sizeof(*found), compare_id);
	errno = ENOENT;
	return found ? &found->info : NULL;
}

static void cached_free(struct cached_list *cached)
{
	info_list_free(&cached->list);
	free(cached->path);
}

static struct cached_list *add_cached(struct info_cache *cache, const char *path)
{
	if (cache->lists.len == LISTS_MAX) {
		cached_free(cache->lists.at);
		memmove(cache->lists.at, cache->lists.at + 1,
			--cache->lists.len * sizeof(*cache->lists.at));
	}
	vec_push(&cache->lists, (struct cached_list){ .path = xstrdup(path) });
	return &cache->lists.at[cache->lists.len - 1];
}

static int load(struct info_list *list, const struct host_file *file, bool directory,
		info_lister *lister, size_t *cost)
{
	struct strings texts = { 0 };
	char *text = directory ? NULL : host_file_read(file, NULL);

	if (text) {
		vec_push(&texts, text);
	} else if (!directory || host_file_list(file, NAMES_MAX, &texts)) {
		strings_free(&texts);
		return -1;
	}
	info_list_free(list);
	vec_each(each, &texts) {
		*cost += strlen(*each);
		lister(list, *each);
	}
	vec_sort(list, compare_listed);
	strings_free(&texts);
	return 0;
}

const struct runtime_info *info_cache_find(struct info_cache *cache, const struct host_file *file,
					   info_lister *lister, const char *id, bool fresh,
					   size_t *cost)
{
	struct cached_list *cached = NULL;
	const struct runtime_info *info;
	struct stat status;
	uint64_t changed_ns;

	vec_each(each, &cache->lists)
		if (strcmp(each->path, file->path) == 0)
			cached = each;
	info = fresh ? NULL : search(cached, id);
	if (info || host_file_stat(file, &status))
		return info;
	changed_ns = host_file_changed_ns(&status);
	if (cached && changed_ns && cached->changed_ns == changed_ns &&
	    cached->inode == status.st_ino)
		return search(cached, id);
	cached = cached ?: add_cached(cache, file->path);
	if (load(&cached->list, file, S_ISDIR(status.st_mode), lister, cost))
		return NULL;
	cached->inode = status.st_ino;
	cached->changed_ns = changed_ns;
	return search(cached, id);
}

void info_cache_free(struct info_cache *cache)
{
	vec_each(cached, &cache->lists)
		cached_free(cached);
	vec_free(&cache->lists);
}
