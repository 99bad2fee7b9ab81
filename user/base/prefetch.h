/*
 * After a second's sleep none of a collector's data is in the cache. One miss takes about 200 ns,
 * and so do a dozen that are under way at once, so loops ask for what they will need next.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };

/* How many items a loop asks for before it uses the first. */
enum { PREFETCH_BATCH = 16 };

/* The memory need not be valid. */
static inline void prefetch_line(const void *address)
{
	__builtin_prefetch(address);
	/* gcc takes code that only prefetches to do nothing, and drops it. */
	__asm__ volatile("");
}

/* A length that varies costs a mispredicted branch. */
static inline void prefetch(const void *start, size_t bytes)
{
	uintptr_t at = (uintptr_t)start;

	/* NOLINTBEGIN(performance-no-int-to-ptr): start may be NULL */
	for (size_t offset = 0; offset < bytes; offset += CACHE_LINE)
		prefetch_line((const void *)(at + offset));
	prefetch_line((const void *)(at + bytes - 1));
	/* NOLINTEND(performance-no-int-to-ptr) */
}
