#include "history/sieve.h"

/* What malloc and the map spend on each. */
enum { OVERHEAD = 64, PRUNE_AT_LEAST = 1024 };

static size_t length_of(const struct name_entry *entry)
{
	return entry->whole.end - entry->whole.at;
}

static size_t cost(const struct sieved *sieved)
{
	return sizeof(*sieved) + length_of(&sieved->entry) + OVERHEAD;
}

static void drop(struct sieve *sieve, struct sieved *sieved)
{
	sieve->bytes -= sieved ? cost(sieved) : 0;
	free(sieved);
}

void sieve_clear(struct sieve *sieve)
{
	for (size_t i = 0; i < sieve->by_id.cap; i++)
		free(sieve->by_id.slots[i].item);
	pointer_map_free(&sieve->by_id);
	vec_free(&sieve->scratch);
	*sieve = (struct sieve){ .selection = sieve->selection };
}

static bool matches(struct sieve *sieve, const struct name_entry *entry)
{
	struct labels labels = { 0 };
	const char *name = name_entry_peek(entry, &sieve->scratch, &labels);

	return selection_may_choose(sieve->selection, entry->parent_id ? name : NULL, &labels);
}

static struct sieved *sieved_new(const struct name_entry *entry)
{
	size_t len = length_of(entry);
	struct sieved *sieved = xreallocarray(NULL, 1, sizeof(*sieved) + len);
	const uint8_t *at = memcpy(sieved->bytes, entry->whole.at, len);

	sieved->entry = *entry;
	sieved->entry.whole = (struct reader){ at, at + len, false };
	sieved->entry.fields =
		(struct reader){ at + (entry->fields.at - entry->whole.at), at + len, false };
	return sieved;
}

void sieve_add(struct sieve *sieve, const struct name_entry *entry, uint64_t named_ns, bool chosen)
{
	struct sieved *before = pointer_map_find(&sieve->by_id, entry->id), *sieved;

	if (before && name_entry_is_removal(entry)) {
		before->entry.removed_ns = entry->removed_ns;
		return;
	}
	sieved = sieved_new(entry);
	sieved->named_ns = named_ns;
	sieved->matches = chosen || (before && before->matches) || matches(sieve, entry);
	sieve->matched_late |= before && !before->matches && sieved->matches;
	sieve->bytes += cost(sieved);
	pointer_map_put(&sieve->by_id, entry->id, sieved);
	drop(sieve, before);
}

bool sieve_concerns(const struct sieve *sieve, uint64_t id)
{
	const struct sieved *sieved = sieve_find(sieve, id);

	for (int depth = 0; sieved && !sieved->matches && depth < NAMES_DEPTH_MAX; depth++)
		sieved = sieve_find(sieve, sieved->entry.parent_id);
	return sieved && sieved->matches;
}

bool sieve_prune(struct sieve *sieve, uint64_t before_ns)
{
	struct pointer_map *map = &sieve->by_id;
	VEC(struct sieved *) kept = { 0 };

	if (map->len < 2 * sieve->kept + PRUNE_AT_LEAST)
		return false;
	for (size_t i = 0; i < map->cap; i++) {
		struct sieved *sieved = map->slots[i].item;

		if (sieved && sieved->entry.removed_ns && sieved->entry.removed_ns < before_ns)
			drop(sieve, sieved);
		else if (sieved)
			vec_push(&kept, sieved);
	}
	pointer_map_clear(map);
	vec_each(sieved, &kept)
		pointer_map_put(map, (*sieved)->entry.id, *sieved);
	sieve->kept = kept.len;
	vec_free(&kept);
	return true;
}
