#include "history/compress.h"

void compressor_free(struct compressor *compressor)
{
	ZSTD_freeCCtx(compressor->packer);
	ZSTD_freeDCtx(compressor->unpacker);
}

/* In names, which are mostly random ids, short matches are accidents that cost more than they save.
 */
static ZSTD_CCtx *packer_new(void)
{
	ZSTD_CCtx *packer = ZSTD_createCCtx();

	if (!packer)
		out_of_memory();
	ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, 1);
	ZSTD_CCtx_setParameter(packer, ZSTD_c_windowLog, 16);
	ZSTD_CCtx_setParameter(packer, ZSTD_c_hashLog, 11);
	ZSTD_CCtx_setParameter(packer, ZSTD_c_minMatch, 7);
	return packer;
}

void compress_bytes(struct compressor *compressor, struct bytes *out, const struct bytes *plain)
{
	size_t room = ZSTD_compressBound(plain->len), len;

	compressor->packer = compressor->packer ?: packer_new();
	vec_reserve(out, out->len + room);
	len = ZSTD_compress2(compressor->packer, out->at + out->len, room, plain->at, plain->len);
	if (ZSTD_isError(len))
		out_of_memory();
	out->len += len;
}

bool decompress_bytes(struct compressor *compressor, struct bytes *plain, struct reader frame,
		      size_t limit)
{
	size_t frame_len = frame.end - frame.at;
	/* An unknown size and an error are both larger than any limit. */
	unsigned long long len = ZSTD_getFrameContentSize(frame.at, frame_len);

	if (len > limit)
		return false;
	compressor->unpacker = compressor->unpacker ?: ZSTD_createDCtx();
	if (!compressor->unpacker)
		out_of_memory();
	vec_reserve(plain, len);
	plain->len = len;
	return ZSTD_decompressDCtx(compressor->unpacker, plain->at, len, frame.at, frame_len) ==
	       len;
}
