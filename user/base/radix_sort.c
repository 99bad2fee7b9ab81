#include "base/radix_sort.h"

#include <string.h>

#include "base/mem.h"

enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const struct sort_item *from, size_t len, int shift, struct sort_item *to)
{
	uint32_t starts[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < len; i++)
		starts[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < len; i++)
		to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void radix_sort(struct sort_item *items, size_t len, int bits)
{
	struct sort_item *spare = xreallocarray(NULL, len + 1, sizeof(*spare));
	struct sort_item *from = items, *to = spare;

	for (int shift = 0; shift < bits && shift < 64 && len > 1; shift += DIGIT_BITS) {
		struct sort_item *sorted = to;

		sort_by_digit(from, len, shift, sorted);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, len * sizeof(*items));
	free(spare);
}
