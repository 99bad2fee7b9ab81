#include "base/vec.h"

void *vec_grow(void *items, size_t *cap, size_t need, size_t size)
{
	*cap = need > 2 * *cap ? need : 2 * *cap;
	return xreallocarray(items, *cap, size);
}

void strings_add(struct strings *list, const char *text)
{
	vec_push(list, xstrdup(text));
}

void strings_free(struct strings *list)
{
	vec_each(text, list)
		free(*text);
	vec_free(list);
}
