#include "history/save.h"

#include "history/excerpt.h"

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

/* A block that is to be saved, in its place among the segment's records. */
struct taken {
	const struct record *record;
	struct batch batch;
};

struct takens {
	struct taken *at;
	size_t len, cap;
};

static int write_excerpt(struct save *save, struct excerpt *excerpt, const struct takens *blocks,
			 struct error *err)
{
	struct taken *next = blocks->at, *last = &blocks->at[blocks->len - 1];
	struct segment *segment = excerpt->segment;
	struct bytes head = { 0 };
	int ret = 0;

	vec_each(record, &segment->records) {
		struct batch own = { 0 }, *batch = &own;

		if (ret || !names_may_concern(record, last->record))
			break;
		if (next <= last && record == next->record)
			batch = &next++->batch;
		else if (record_is_spare(segment, record))
			continue;
		else if (record->type == RECORD_NAMES)
			excerpt_names(excerpt, record, batch);
		else if (record->type != RECORD_BLOCK &&
			 record_read_head(excerpt->store, segment, record, &head))
			batch_add(batch, record->type, &record->span, &head, NULL);
		ret = put(save, batch, segment->tier, segment->stretch->number, segment->number,
			  err);
	}
	vec_free(&head);
	return ret;
}

/* The blocks wait in memory, since the names that come before them are known only after. */
static int copy_segment(struct save *save, struct store *store, const struct piece *first,
			const struct piece *end, struct error *err)
{
	struct excerpt excerpt = { store, first->segment, .request = save->selection };
	struct takens blocks = { 0 };
	int ret = excerpt_begin(&excerpt, err);

	for (; !ret && first < end; first++) {
		struct taken *taken = vec_add(&blocks);

		taken->record = first->record;
		ret = excerpt_block(&excerpt, first->record, &taken->batch, err);
	}
	if (!ret && blocks.len)
		ret = write_excerpt(save, &excerpt, &blocks, err);
	save->matched |= excerpt.matched;
	vec_each(taken, &blocks)
		batch_free(&taken->batch);
	vec_free(&blocks);
	excerpt_end(&excerpt);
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
		for (int tier = TIERS - 1; stretch->info && tier >= 0; tier--)
			ret = ret ?: copy_tier(save, store, stretch, tier, window, err);
	return ret ?: put_end_record(save, err);
}
