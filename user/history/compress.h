/* zstd frames, with contexts that stay small. */
#pragma once

#include <zstd.h>

#include "history/wire.h"

/* Start with a zeroed one. It is for one thread. */
struct compressor {
	ZSTD_CCtx *packer;
	ZSTD_DCtx *unpacker;
};

void compressor_free(struct compressor *compressor);

/* Appends one frame. */
void compress_bytes(struct compressor *compressor, struct bytes *out, const struct bytes *plain);

/* Replaces plain. Returns false unless frame is one that holds at most `limit` bytes. */
bool decompress_bytes(struct compressor *compressor, struct bytes *plain, struct reader frame,
		      size_t limit);
