/* Memory for many small things that are all freed at once. */
#pragma once

#include "base/vec.h"

/* A zeroed one is empty. */
struct arena {
	VEC(void *) blocks;
	char *next;
	size_t left;
};

/* Zeroed, and valid until the arena is freed. */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t count, size_t size);

/* Takes over memory from malloc(), and returns it. */
void *arena_adopt(struct arena *arena, void *memory);
void arena_free(struct arena *arena);
