/* Sorts by a number, several times faster than qsort() for thousands of items. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The keys are copied, since to reach them through each item would miss the cache. */
struct sort_item {
	uint64_t key;
	void *item;
};

/* By at least the lowest `bits` bits of the keys. Equal ones keep their order. */
void radix_sort(struct sort_item *items, size_t len, int bits);
