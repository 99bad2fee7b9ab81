#include "history/sieve.h"

#include <sys/param.h>

enum { PRUNE_AT_LEAST = 256 << 10 };

static size_t size_of(size_t len)
{
	return roundup(sizeof(struct sieved) + len, _Alignof(struct sieved));
}

struct sieved *sieve_next(const struct sieve *sieve, struct sieved *sieved)
{
	size_t at = sieved ? (uint8_t *)sieved - sieve->all.at + size_of(sieved->len) : 0;

	return at < sieve->all.len ? (struct sieved *)(sieve->all.at + at) : NULL;
}

struct name_entry sieved_entry(const struct sieved *sieved)
{
	const uint8_t *end = sieved->bytes + sieved->len;

	return (struct name_entry){ sieved->id,
				    sieved->parent_id,
				    sieved->removed_ns,
				    { sieved->bytes, end, false },
				    { sieved->bytes + sieved->fields_at, end, false } };
}

void sieve_clear(struct sieve *sieve)
{
	pointer_map_clear(&sieve->by_id);
	sieve->all.len = sieve->kept = 0;
	sieve->matched_late = false;
}

void sieve_free(struct sieve *sieve)
{
	pointer_map_free(&sieve->by_id);
	vec_free(&sieve->all);
	vec_free(&sieve->scratch);
}

static void index_all(struct sieve *sieve)
{
	pointer_map_clear(&sieve->by_id);
	sieve_each(sieved, sieve)
		if (!sieved->replaced)
			pointer_map_put(&sieve->by_id, sieved->id, sieved);
}

static struct sieved *append(struct sieve *sieve, size_t len)
{
	struct bytes *all = &sieve->all;

	if (all->len + size_of(len) > all->cap) {
		vec_reserve(all, all->len + size_of(len));
		index_all(sieve);
	}
	all->len += size_of(len);
	return (struct sieved *)(all->at + all->len - size_of(len));
}

static bool matches(struct sieve *sieve, const struct name_entry *entry)
{
	struct labels labels = { 0 };
	const char *name = name_entry_peek(entry, &sieve->scratch, &labels);

	return selection_may_choose(sieve->selection, entry->parent_id ? name : NULL, &labels);
}

void sieve_add(struct sieve *sieve, const struct name_entry *entry, uint64_t named_ns, bool chosen)
{
	struct sieved *before = pointer_map_find(&sieve->by_id, entry->id), *sieved;
	size_t len = entry->whole.end - entry->whole.at;

	if (before && name_entry_is_removal(entry)) {
		before->removed_ns = entry->removed_ns;
		return;
	}
	chosen = chosen || (before && before->matches) || matches(sieve, entry);
	if (before) {
		before->replaced = true;
		sieve->matched_late |= chosen && !before->matches;
	}
	sieved = append(sieve, len);
	*sieved = (struct sieved){ entry->id,
				   entry->parent_id,
				   entry->removed_ns,
				   named_ns,
				   len,
				   entry->fields.at - entry->whole.at,
				   .matches = chosen };
	memcpy(sieved->bytes, entry->whole.at, len);
	pointer_map_put(&sieve->by_id, entry->id, sieved);
}

bool sieve_concerns(const struct sieve *sieve, uint64_t id)
{
	const struct sieved *sieved = sieve_find(sieve, id);

	for (int depth = 0; sieved && !sieved->matches && depth < NAMES_DEPTH_MAX; depth++)
		sieved = sieve_find(sieve, sieved->parent_id);
	/* One that lies too deep to tell may be below a match. */
	return sieved;
}

bool sieve_prune(struct sieve *sieve, uint64_t before_ns)
{
	struct bytes *all = &sieve->all;
	size_t kept = 0;

	if (all->len < 2 * sieve->kept + PRUNE_AT_LEAST)
		return false;
	for (size_t at = 0, size; at < all->len; at += size) {
		const struct sieved *sieved = (const struct sieved *)(all->at + at);

		size = size_of(sieved->len);
		if (sieved->replaced || (sieved->removed_ns && sieved->removed_ns < before_ns))
			continue;
		if (kept < at)
			memmove(all->at + kept, sieved, size);
		kept += size;
	}
	sieve->kept = kept;
	if (kept == all->len)
		return false;
	all->len = kept;
	index_all(sieve);
	return true;
}
