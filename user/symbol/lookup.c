#include "symbol/lookup.h"

void lookup_add_address(struct lookup *lookup, uint64_t address)
{
	vec_push(&lookup->addresses, address);
}

static int ascending(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static size_t count_below(const struct lookup *lookup, uint64_t address)
{
	size_t low = 0, high = lookup->addresses.len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (lookup->addresses.at[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void keep_better(struct symbol *best, const struct symbol *symbol)
{
	if (symbol->rank > best->rank)
		*best = *symbol;
}

void lookup_add(struct lookup *lookup, const struct symbol *symbol)
{
	size_t leaves = lookup->addresses.len, low, high;

	if (!lookup->best) {
		vec_sort(&lookup->addresses, ascending);
		lookup->best = xcalloc(2 * leaves + 1, sizeof(*lookup->best));
	}
	low = leaves + count_below(lookup, symbol->start);
	high = leaves + count_below(lookup, symbol->end);
	for (; low < high; low /= 2, high /= 2) {
		if (low % 2)
			keep_better(&lookup->best[low++], symbol);
		if (high % 2)
			keep_better(&lookup->best[--high], symbol);
	}
}

const struct symbol *lookup_find(const struct lookup *lookup, uint64_t address)
{
	const struct symbol *found = NULL;
	size_t at;

	if (!lookup->best)
		return NULL;
	at = count_below(lookup, address);
	if (at == lookup->addresses.len || lookup->addresses.at[at] != address)
		return NULL;
	for (at += lookup->addresses.len; at; at /= 2)
		if (lookup->best[at].rank > (found ? found->rank : 0))
			found = &lookup->best[at];
	return found;
}

void lookup_free(struct lookup *lookup)
{
	vec_free(&lookup->addresses);
	free(lookup->best);
	lookup->best = NULL;
}
