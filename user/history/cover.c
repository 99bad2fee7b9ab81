#include "history/cover.h"

#include <sys/param.h>

#include "history/describe.h"

struct coverer {
	struct store *store;
	struct stretch *stretch;
	bool finest;
	struct pieces *pieces;
	struct error *err;
};

struct window window_within(struct window window, const struct block_span *span)
{
	return (struct window){ MAX(window.from_ns, span->first_ns - 1),
				MIN(window.to_ns, span->last_ns) };
}

/* Segments are shorter than their period, so none before this one reaches from_ns. */
static size_t first_candidate(const struct segments *segments, enum tier tier, uint64_t from_ns)
{
	size_t low = 0, high = segments->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (segments->at[middle]->first_ns + segment_period_ns(tier) + NS_PER_SEC < from_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Blocks of one tier never overlap, so one that does is a copy. */
int list_blocks(struct store *store, const struct stretch *stretch, enum tier tier,
		struct window window, struct pieces *pieces, struct error *err)
{
	const struct segments *segments = &stretch->tiers[tier];
	uint64_t taken_ns = 0;
	int ret = 0;

	for (size_t i = first_candidate(segments, tier, window.from_ns);
	     !ret && i < segments->len && segments->at[i]->first_ns <= window.to_ns; i++) {
		struct segment *segment = segments->at[i];

		if (segment->last_ns <= window.from_ns || store_skips(store, segment))
			continue;
		ret = segment_scan(store, segment, err) ?: segment_check(store, segment, err);
		vec_each(record, &segment->records) {
			const struct block_span *span = &record->span;

			if (record->type != RECORD_BLOCK || record->lost ||
			    span->last_ns <= window.from_ns || span->first_ns > window.to_ns ||
			    span->first_ns <= taken_ns)
				continue;
			vec_push(pieces, (struct piece){ segment, record });
			taken_ns = span->last_ns;
		}
	}
	return ret;
}

/* Returns 1 if the next finer tier has all that this block has, 0 if not, or a negative errno. */
static int is_held_finer(const struct coverer *coverer, const struct piece *piece)
{
	const struct block_span *span = &piece->record->span;
	struct pieces finer = { 0 };
	uint64_t elapsed_ns = 0;
	int ret = list_blocks(coverer->store, coverer->stretch, piece->segment->tier - 1,
			      (struct window){ span->first_ns - 1, span->last_ns }, &finer,
			      coverer->err);

	vec_each(each, &finer)
		elapsed_ns += each->record->span.elapsed_ns;
	vec_free(&finer);
	return ret ?: elapsed_ns >= span->elapsed_ns;
}

static int cover_tier(const struct coverer *coverer, enum tier tier, struct window window);

static int cover_block(const struct coverer *coverer, const struct piece *piece,
		       struct window window)
{
	const struct block_span *span = &piece->record->span;
	enum tier tier = piece->segment->tier;
	int finer = tier > TIER_INTERVALS && (coverer->finest || !window_has_all(window, span))
			    ? is_held_finer(coverer, piece)
			    : 0;

	if (finer)
		return finer < 0 ? finer
				 : cover_tier(coverer, tier - 1, window_within(window, span));
	vec_push(coverer->pieces, *piece);
	return 0;
}

/* What lies between this tier's blocks may not have been summed yet, or its sum may be damaged. */
static int cover_tier(const struct coverer *coverer, enum tier tier, struct window window)
{
	struct window rest = window;
	struct pieces blocks = { 0 };
	uint64_t end_ns = 0;
	int ret =
		list_blocks(coverer->store, coverer->stretch, tier, window, &blocks, coverer->err);

	for (size_t i = 0; i < blocks.len && !ret; i++) {
		const struct block_span *span = &blocks.at[i].record->span;

		if (tier > TIER_INTERVALS && span->start_ns != end_ns &&
		    span->start_ns > rest.from_ns)
			ret = cover_tier(coverer, tier - 1,
					 (struct window){ rest.from_ns, span->first_ns - 1 });
		ret = ret ?: cover_block(coverer, &blocks.at[i], window);
		rest.from_ns = span->last_ns;
		end_ns = span->end_ns;
	}
	vec_free(&blocks);
	if (!ret && tier > TIER_INTERVALS && MAX(rest.from_ns, end_ns) < rest.to_ns)
		ret = cover_tier(coverer, tier - 1, rest);
	return ret;
}

int cover_stretch(struct store *store, struct stretch *stretch, struct window window, bool finest,
		  struct pieces *pieces, struct error *err)
{
	const struct coverer coverer = { store, stretch, finest, pieces, err };

	return window.from_ns < window.to_ns ? cover_tier(&coverer, TIER_HOURS, window) : 0;
}

int cover_store(struct store *store, struct window window, bool finest, struct pieces *pieces,
		struct error *err)
{
	int ret = 0;

	stretch_each(stretch, store)
		if (!ret && stretch->info)
			ret = cover_stretch(store, stretch, window, finest, pieces, err);
	return ret;
}

static void widen_by_segment(const struct segment *segment, struct window asked,
			     struct window *window)
{
	uint64_t usual_ns = segment->stretch->info->interval_ns, long_ns = usual_ns + NS_PER_SEC;

	vec_each(record, &segment->records) {
		const struct block_span *span = &record->span;

		if (record->type != RECORD_BLOCK)
			continue;
		if (span->end_ns - span->last_ns > long_ns && asked.from_ns >= span->last_ns &&
		    asked.from_ns + usual_ns < span->end_ns)
			window->from_ns = MIN(window->from_ns, span->last_ns - 1);
		if (span->first_ns - span->start_ns > long_ns && asked.to_ns < span->first_ns &&
		    asked.to_ns > span->start_ns + usual_ns)
			window->to_ns = MAX(window->to_ns, span->first_ns);
	}
}

/* Such an interval is in the last segment that begins before an end, or in the first after it. */
static int widen_by_tier(struct store *store, const struct segments *segments, struct window asked,
			 struct window *window, struct error *err)
{
	int ret = 0;

	for (size_t i = 0; i < segments->len && !ret; i++) {
		struct segment *segment = segments->at[i];
		/* Two on each side, since a segment may be both in a file and in memory. */
		uint64_t before_ns = i >= 2 ? segments->at[i - 2]->first_ns : 0;
		uint64_t after_ns =
			i + 2 < segments->len ? segments->at[i + 2]->first_ns : UINT64_MAX;

		if ((segment->first_ns > asked.from_ns || after_ns < asked.from_ns) &&
		    (segment->last_ns < asked.to_ns || before_ns > asked.to_ns))
			continue;
		ret = segment_scan(store, segment, err);
		widen_by_segment(segment, asked, window);
	}
	return ret;
}

int widen_window(struct store *store, struct window *window, struct error *err)
{
	const struct window asked = *window;
	int ret = 0;

	stretch_each(stretch, store)
		for (int tier = 0; stretch->info && tier < TIERS; tier++)
			ret = ret
				      ?: widen_by_tier(store, &stretch->tiers[tier], asked, window,
						       err);
	return ret;
}
