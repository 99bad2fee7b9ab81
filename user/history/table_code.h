/* What the writer and the readers of tables agree on. Stored data has all of these numbers. */
#pragma once

#include "history/bits.h"
#include "history/table.h"

enum form { FORM_ZERO, FORM_PLAIN, FORM_RUNNING, FORM_COPY, FORM_RELATIVE };

enum { TABLE_WIDTH_MAX = 1 << 15 };

/* More than the code and the list of tokens of one field can take. */
enum { FIELD_HEAD_BYTES = 1024 };

/* How a field is stored. A distance counts back from it to another field, and is 0 for none. */
struct field_code {
	enum form form;
	unsigned int distance; /* of the field that it copies, or is relative to */
	unsigned int guide;    /* the distance of one whose zeros it shares; those are left out */
	uint64_t unit;	       /* divides each number or difference */
	uint64_t start;	       /* what the first running difference is from */
};

/* Token 0 is a number that is itself 0. Then come the small codes, and the others' lengths. */
enum { SMALL_CODE_BITS = 4, SMALL_CODES = 1 << SMALL_CODE_BITS };
enum { TOKENS = 1 + SMALL_CODES + 64 - SMALL_CODE_BITS };

/* The tokens of a table are one stream of rANS, whose state is renewed 16 bits at a time. */
enum { SLOT_BITS = 10, SLOTS = 1 << SLOT_BITS, LEAST_STATE = 1 << 16 };

struct slot_range {
	uint16_t first, count;
};

/* The tokens of one field. Each is about as frequent as the square of its weight. */
struct token_list {
	size_t len;
	uint8_t token[TOKENS];
	unsigned int weight[TOKENS];
};

/* Each listed token gets one slot and its share of the rest. */
static inline void share_slots(const struct token_list *list, struct slot_range ranges[TOKENS])
{
	uint64_t total = 0, sum = 0;
	unsigned int first = 0;

	for (size_t i = 0; i < list->len; i++)
		total += (uint64_t)list->weight[i] * list->weight[i];
	for (size_t i = 0; i < list->len; i++) {
		unsigned int end;

		sum += (uint64_t)list->weight[i] * list->weight[i];
		end = i + 1 + sum * (SLOTS - list->len) / total;
		ranges[list->token[i]] = (struct slot_range){ first, end - first };
		first = end;
	}
}

/* Lists the rows in which guide is not 0, or all with NULL. Returns how many. */
static inline size_t list_rows(struct table_coder *coder, const uint64_t *guide, size_t rows)
{
	uint32_t *listed = vec_reserve(&coder->listed, rows + 1);
	size_t len = 0;

	for (size_t row = 0; row < rows; row++) {
		listed[len] = row;
		len += !guide || guide[row];
	}
	return len;
}

/* As table_get(), for a table of format 1. */
bool table_get_format_1(struct table_coder *coder, struct reader in, struct table *table);
