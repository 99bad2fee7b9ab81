/*
 * The entries of one segment's names, as they are stored. A query for a few cgroups makes cgroups
 * only of those that concern its selection, and of others when it meets their ids.
 */
#pragma once

#include "history/names.h"
#include "select/selection.h"

/* The last entry of a cgroup that had fields, with its latest time of removal. */
struct sieved {
	uint64_t id, parent_id, removed_ns, named_ns;
	uint32_t len, fields_at; /* of its bytes */
	bool matches;		 /* the selection may choose this very cgroup */
	bool replaced;
	uint8_t bytes[];
};

/* Start with the selection, which is borrowed. What it gives out is valid until it is changed. */
struct sieve {
	const struct selection *selection;
	struct bytes all; /* one after the other, as they came */
	struct pointer_map by_id;
	size_t kept;	   /* bytes that stayed at the last pruning */
	bool matched_late; /* an entry has matched after it may have had children */
	struct bytes scratch;
};

#define sieve_each(each, sieve)                                        \
	for (struct sieved * (each) = sieve_next(sieve, NULL); (each); \
	     (each) = sieve_next(sieve, each))

/* The first with NULL, and NULL after the last. It gives the replaced ones too. */
struct sieved *sieve_next(const struct sieve *sieve, struct sieved *sieved);
struct name_entry sieved_entry(const struct sieved *sieved);

/* The memory that it takes, with that of the map. */
static inline size_t sieve_bytes(const struct sieve *sieve)
{
	return 2 * sieve->all.len;
}

/* Empties it, and keeps its memory. */
void sieve_clear(struct sieve *sieve);
void sieve_free(struct sieve *sieve);

/* `chosen` says that it matches, whatever the entry says. */
void sieve_add(struct sieve *sieve, const struct name_entry *entry, uint64_t named_ns, bool chosen);

/* NULL if there is none. */
static inline const struct sieved *sieve_find(const struct sieve *sieve, uint64_t id)
{
	return pointer_map_find(&sieve->by_id, id);
}

/* Whether it or an ancestor matches. */
bool sieve_concerns(const struct sieve *sieve, uint64_t id);

/* Once it has grown, drops those that were removed before this time. Returns whether it did. */
bool sieve_prune(struct sieve *sieve, uint64_t before_ns);
