#include "base/pointer_map.h"

#include <string.h>

enum { FEWEST_SLOTS = 16, MOST_SLOTS_PER_ITEM = 16 };

static void resize(struct pointer_map *map, size_t cap)
{
	struct pointer_map old = *map;

	map->slots = xcalloc(cap, sizeof(*map->slots));
	map->cap = cap;
	for (size_t i = 0; i < old.cap; i++)
		if (old.slots[i].item)
			*pointer_map_slot(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

static bool is_sparse(const struct pointer_map *map)
{
	return map->cap > FEWEST_SLOTS && map->len < map->cap / MOST_SLOTS_PER_ITEM;
}

void pointer_map_put(struct pointer_map *map, uint64_t key, void *item)
{
	struct pointer_slot *slot;

	if (map->len >= map->cap / 2)
		resize(map, map->cap ? 2 * map->cap : FEWEST_SLOTS);
	slot = pointer_map_slot(map, key);
	map->len += !slot->item;
	*slot = (struct pointer_slot){ key, item };
}

void pointer_map_remove(struct pointer_map *map, uint64_t key)
{
	size_t mask = map->cap - 1, hole;

	if (!pointer_map_find(map, key))
		return;
	/* A search stops at a free slot, so the items that had to pass this one move back. */
	hole = pointer_map_slot(map, key) - map->slots;
	for (size_t at = (hole + 1) & mask; map->slots[at].item; at = (at + 1) & mask) {
		if (((at - hash_number(map->slots[at].key)) & mask) < ((at - hole) & mask))
			continue;
		map->slots[hole] = map->slots[at];
		hole = at;
	}
	map->slots[hole].item = NULL;
	map->len--;
	if (is_sparse(map))
		resize(map, map->cap / 2);
}

void pointer_map_clear(struct pointer_map *map)
{
	if (is_sparse(map))
		pointer_map_free(map);
	else if (map->len)
		memset(map->slots, 0, map->cap * sizeof(*map->slots));
	map->len = 0;
}

void pointer_map_free(struct pointer_map *map)
{
	free(map->slots);
	*map = (struct pointer_map){ 0 };
}
