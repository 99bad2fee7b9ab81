#include "base/arena.h"

#include <stddef.h>
#include <sys/param.h>

/* With AddressSanitizer each thing gets a block of its own, so that overruns are found. */
#ifdef SANITIZED
enum { BLOCK_BYTES = 0 };
#else
enum { BLOCK_BYTES = 16 << 10 };
#endif

void *arena_adopt(struct arena *arena, void *memory)
{
	return vec_push(&arena->blocks, memory);
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || !bytes || bytes > BLOCK_BYTES / 4)
		return arena_adopt(arena, xcalloc(count, size));
	bytes = roundup(bytes, _Alignof(max_align_t));
	if (bytes > arena->left) {
		arena->next = arena_adopt(arena, xcalloc(1, BLOCK_BYTES));
		arena->left = BLOCK_BYTES;
	}
	arena->left -= bytes;
	arena->next += bytes;
	return arena->next - bytes;
}

void arena_free(struct arena *arena)
{
	vec_each(block, &arena->blocks)
		free(*block);
	vec_free(&arena->blocks);
	*arena = (struct arena){ 0 };
}
