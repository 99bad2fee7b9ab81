/*
 * Tables of numbers, packed field by field. Each number is split into a token for its size, which
 * compresses well, and its other bits, which are noise. docs/dev/history-format.md has the layout.
 */
#pragma once

#include "history/compress.h"

/* Rows times width. */
enum { TABLE_NUMBERS_MAX = 1 << 21 };

/* Buffers that are used again. Start with a zeroed one. */
struct table_coder {
	struct compressor compressor;
	struct bytes lengths, bits;
	VEC(uint64_t) numbers;
	VEC(const uint64_t *) fields;
	VEC(uint32_t) listed;
};

/* What is to be packed. A field is likely to resemble the one before, or `stride` before. */
struct table_rows {
	const uint64_t *const *at; /* each has `width` numbers */
	size_t len, width, stride;
};

/* What was unpacked; valid until its coder is used again. */
struct table {
	size_t rows, width;
	const uint64_t *const *fields; /* each has one number per row */
	const uint64_t *zeros;	       /* the very field of those that are all 0 */
};

void table_coder_free(struct table_coder *coder);
void table_put(struct table_coder *coder, struct bytes *out, const struct table_rows *rows);

/* Takes all of in, which is not trusted. Returns false if it is no table. */
bool table_get(struct table_coder *coder, struct reader in, struct table *table);
