/*
 * The entries of one segment's names, as they are stored. A query for a few cgroups makes cgroups
 * only of those that concern its selection, and of others when it meets their ids.
 */
#pragma once

#include "history/names.h"
#include "select/selection.h"

struct sieved {
	struct name_entry entry; /* the last that had fields, with the latest time of removal */
	uint64_t named_ns;
	bool matches; /* the selection may choose this very cgroup */
	uint8_t bytes[];
};

/* Start with the selection, which is borrowed. */
struct sieve {
	const struct selection *selection;
	struct pointer_map by_id;
	size_t bytes, kept; /* that it takes; how many entries stayed at the last pruning */
	bool matched_late;  /* an entry has matched after it may have had children */
	struct bytes scratch;
};

#define sieve_each(each, sieve)                                                              \
	for (size_t slot_ = 0; slot_ < (sieve)->by_id.cap; slot_++)                          \
		for (const struct sieved *(each) = (sieve)->by_id.slots[slot_].item; (each); \
		     (each) = NULL)

/* Empties it. It can be used again. */
void sieve_clear(struct sieve *sieve);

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
