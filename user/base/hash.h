/* uthash, with this project's answer to running out of memory. */
#pragma once

#include <stdint.h>

#include "base/mem.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

/* A table grows once a chain is this long. uthash's 10 costs too many cache misses. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 6U

/*
 * For the _BYHASHVALUE macros, where uthash's own function would take most of a look-up's time.
 * Ids and addresses rise in even steps. After one multiplication some steps still share their low
 * bits, and uthash then stops growing the table for good.
 */
static inline unsigned int hash_number(uint64_t number)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;

	number *= golden;
	return (number ^ number >> 32) * golden >> 32;
}

/* These fold one more part into a hash of 64 bits. A NULL text is like an empty one. */
static inline uint64_t hash_join(uint64_t hash, uint64_t number)
{
	hash = (hash + number + 1) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static inline uint64_t hash_join_text(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = hash_join(hash, (unsigned char)*text);
	return hash_join(hash, 0);
}

/*
 * Empties a table and calls release() on each item. The table goes first, which is quicker than
 * unlinking the items one by one.
 */
#define hash_release(head, release)                          \
	do {                                                 \
		typeof(head) item_ = (head);                 \
		HASH_CLEAR(hh, head);                        \
		while (item_) {                              \
			typeof(head) next_ = item_->hh.next; \
			release(item_);                      \
			item_ = next_;                       \
		}                                            \
	} while (0)
