#include "history/stored_block.h"

#include <errno.h>

bool stored_block_read_head(struct stored_block *block, struct store *store,
			    struct segment *segment, struct record *record)
{
	return (record_read_head(store, segment, record, &block->head) &&
		block_get_parts(&block->head, record, &block->parts)) ||
	       record_lose(store, segment, record);
}

bool stored_block_read_parts(struct stored_block *block, struct store *store,
			     struct segment *segment, struct record *record)
{
	block->body.len = 0;
	vec_each(part, &block->parts)
		if (!record_read_body(store, segment, record, part->offset, part->len, part->crc,
				      &block->body))
			return false;
	return true;
}

int block_add(struct table_coder *coder, const struct stored_block *block,
	      struct block_target *target)
{
	struct reader body = reader_of(&block->body);
	int ret = block_add_cpus(&block->head, target) ? 0 : -EBADMSG;

	vec_each(part, &block->parts)
		ret = ret ?: part_add(coder, get_bytes(&body, part->len), target);
	return ret;
}

void stored_block_free(struct stored_block *block)
{
	vec_free(&block->head);
	vec_free(&block->parts);
	vec_free(&block->body);
}
