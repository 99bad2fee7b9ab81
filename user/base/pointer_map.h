/*
 * Finds a pointer by a number, for the look-ups that are made for every count. The keys lie in one
 * array, so a look-up misses the cache once at most, where uthash follows a chain of items.
 */
#pragma once

#include "base/hash.h"
#include "base/prefetch.h"

struct pointer_slot {
	uint64_t key;
	void *item; /* NULL while the slot is free */
};

/* A zeroed one is empty. The items are borrowed. */
struct pointer_map {
	struct pointer_slot *slots;
	size_t len, cap;
};

/* The slot of key, or the free one that it would take. The map must have slots. */
static inline struct pointer_slot *pointer_map_slot(const struct pointer_map *map, uint64_t key)
{
	size_t mask = map->cap - 1, at = hash_number(key) & mask;

	while (map->slots[at].item && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

/* NULL if there is none. */
static inline void *pointer_map_find(const struct pointer_map *map, uint64_t key)
{
	return map->len ? pointer_map_slot(map, key)->item : NULL;
}

static inline void pointer_map_prefetch(const struct pointer_map *map, uint64_t key)
{
	if (map->len)
		prefetch_line(&map->slots[hash_number(key) & (map->cap - 1)]);
}

/* Replaces any item that has this key. item is not NULL. */
void pointer_map_put(struct pointer_map *map, uint64_t key, void *item);
void pointer_map_remove(struct pointer_map *map, uint64_t key);

/* Empties it, and keeps its memory unless most of that was unused. */
void pointer_map_clear(struct pointer_map *map);
void pointer_map_free(struct pointer_map *map);
