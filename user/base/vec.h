/*
 * Growable arrays. A zeroed one is empty. Growing moves the items, so keep indexes, not pointers.
 */
#pragma once

#include <string.h>

#include "base/mem.h"

#define VEC(type)                 \
	struct {                  \
		typeof(type) *at; \
		size_t len, cap;  \
	}

NEVER_NULL void *vec_grow(void *items, size_t *cap, size_t need, size_t size);

/* Returns items, grown if need be to hold `need` of them. */
NEVER_NULL static inline void *vec_fit(void *items, size_t *cap, size_t need, size_t size)
{
	return items && need <= *cap ? items : vec_grow(items, cap, need, size);
}

#define vec_reserve(v, need) ((v)->at = vec_fit((v)->at, &(v)->cap, (need), sizeof(*(v)->at)))
#define vec_push(v, ...) (vec_reserve(v, (v)->len + 1), (v)->at[(v)->len++] = (__VA_ARGS__))

/* Appends a zeroed item and gives its address. */
#define vec_add(v)                     \
	(vec_reserve(v, (v)->len + 1), \
	 (typeof((v)->at))memset(&(v)->at[(v)->len++], 0, sizeof(*(v)->at)))

#define vec_each(item, v) \
	for (typeof((v)->at + 0)(item) = (v)->at; (item) && (item) < (v)->at + (v)->len; (item)++)

#define vec_sort(v, compare) \
	((v)->len ? qsort((v)->at, (v)->len, sizeof(*(v)->at), compare) : (void)0)

#define vec_free(v) (free((v)->at), (v)->at = NULL, (v)->len = (v)->cap = 0)

/* A list that owns its strings. */
struct strings {
	char **at;
	size_t len, cap;
};

/* Appends a copy of text. */
void strings_add(struct strings *list, const char *text);
void strings_free(struct strings *list);
