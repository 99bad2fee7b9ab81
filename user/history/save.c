#include "history/save.h"

#include "history/block.h"

static int put(struct save *save, struct batch *batch, enum tier tier, uint32_t stretch,
	       uint32_t segment, struct error *err)
{
	int ret;

	batch_seal(batch, tier, stretch, segment);
	ret = write_all(save->fd, &batch->bytes) ? error_errno(err, "cannot write %s", save->name)
						 : 0;
	save->bytes += batch->bytes.len;
	batch_free(batch);
	return ret;
}

static int put_end_record(struct save *save, struct error *err)
{
	struct batch batch = { 0 };

	batch_add(&batch, RECORD_END, &(struct block_span){ 0 }, &(struct bytes){ 0 }, NULL);
	return put(save, &batch, TIER_INTERVALS, 0, 0, err);
}

static bool read_parts(struct store *store, struct segment *segment, struct record *record,
		       const struct bytes *head, struct bytes *body)
{
	struct parts parts = { 0 };
	bool good = block_get_parts(head, record, &parts) || record_lose(store, segment, record);

	vec_each(part, &parts)
		good = good && record_read_body(store, segment, record, part->offset, part->len,
						part->crc, body);
	vec_free(&parts);
	return good;
}

static int copy_record(struct save *save, struct store *store, struct segment *segment,
		       struct record *record, struct error *err)
{
	struct bytes head = { 0 }, body = { 0 };
	struct batch batch = { 0 };

	if (record_read_head(store, segment, record, &head) &&
	    (record->type != RECORD_BLOCK || read_parts(store, segment, record, &head, &body)))
		batch_add(&batch, record->type, &record->span, &head, &body);
	vec_free(&head);
	vec_free(&body);
	return put(save, &batch, segment->tier, segment->stretch->number, segment->number, err);
}

/* With all of its names. A reader would not know that some are missing, so later blocks stay out.
 */
static int copy_segment(struct save *save, struct store *store, const struct piece *first,
			const struct piece *end, struct error *err)
{
	struct segment *segment = first->segment;
	int ret = 0;

	vec_each(record, &segment->records) {
		bool chosen = first < end && record == first->record;

		first += chosen;
		if (chosen || (record->type != RECORD_BLOCK && !record_is_spare(segment, record)))
			ret = ret ?: copy_record(save, store, segment, record, err);
	}
	return ret;
}

static bool has_record(const struct pieces *pieces, const struct record *record)
{
	vec_each(piece, pieces)
		if (piece->record == record)
			return true;
	return false;
}

/* A sum that reaches out of the window is left out, unless the answer needs it. */
static int copy_tier(struct save *save, struct store *store, struct stretch *stretch,
		     enum tier tier, struct window window, struct error *err)
{
	struct pieces blocks = { 0 }, needed = { 0 };
	size_t kept = 0, first = 0;
	int ret = cover_stretch(store, stretch, window, false, &needed, err)
			  ?: list_blocks(store, stretch, tier, window, &blocks, err);

	vec_each(piece, &blocks)
		if (window_has_all(window, &piece->record->span) ||
		    has_record(&needed, piece->record))
			blocks.at[kept++] = *piece;
	for (size_t end = 1; end <= kept && !ret; end++) {
		if (end < kept && blocks.at[end].segment == blocks.at[first].segment)
			continue;
		ret = copy_segment(save, store, &blocks.at[first], &blocks.at[end], err);
		first = end;
	}
	vec_free(&blocks);
	vec_free(&needed);
	return ret;
}

int save_store(struct save *save, struct store *store, struct window window, struct error *err)
{
	int ret = 0;

	stretch_each(stretch, store)
		for (int tier = TIERS - 1; tier >= 0; tier--)
			ret = ret ?: copy_tier(save, store, stretch, tier, window, err);
	return ret ?: put_end_record(save, err);
}
