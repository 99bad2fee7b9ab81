#include "history/expire.h"

#include <sys/param.h>

/* On a full disk, one part in this many goes at a time. */
enum { PARTS_ON_A_FULL_DISK = 16 };

/* Ages are in recorded time, so that no step of the wall clock can make history look old. */
struct file {
	const struct segment *segment;
	uint64_t bytes;
	uint64_t age_ns; /* of its newest block */
};

/* The files of one tier. The oldest is the last. */
struct files {
	struct file *at;
	size_t len, cap;
	uint64_t bytes;
};

/* What a tier keeps for as long as any other has more, and its share of the room after that. */
static const struct {
	uint64_t age_ns;
	unsigned int percent;
} claims[TIERS] = {
	[TIER_INTERVALS] = { DETAIL_NS, 60 },
	[TIER_MINUTES] = { NS_PER_DAY + NS_PER_HOUR, 30 },
	[TIER_HOURS] = { UINT64_MAX, 10 },
};

static void list_tier(struct store *store, const struct segments *segments, uint64_t now_ns,
		      uint64_t later_ns, struct files *files)
{
	uint64_t last_ns = now_ns;

	for (size_t i = segments->len; i--;) {
		const struct segment *segment = segments->at[i];

		last_ns = MIN(last_ns, segment->last_ns);
		vec_push(files, (struct file){ segment, segment_bytes(store, segment),
					       later_ns + (now_ns - last_ns) });
		files->bytes += files->at[files->len - 1].bytes;
		last_ns = MIN(last_ns, segment->first_ns + NS_PER_SEC);
	}
}

static int list_files(struct store *store, struct files *tiers, struct error *err)
{
	VEC(struct stretch *) stretches = { 0 };
	uint64_t later_ns = 0;
	int ret = 0;

	stretch_each(stretch, store)
		vec_push(&stretches, stretch);
	for (size_t i = stretches.len; i-- && !ret;) {
		struct block_span span;

		ret = stretch_span(store, stretches.at[i], TIERS, &span, err);
		for (int tier = 0; tier < TIERS; tier++)
			list_tier(store, &stretches.at[i]->tiers[tier], span.end_ns, later_ns,
				  &tiers[tier]);
		later_ns += span.elapsed_ns;
	}
	vec_free(&stretches);
	return ret;
}

/* NULL if the tier has none that may go. */
static const struct file *oldest(const struct expiry *expiry, const struct files *tiers, int tier)
{
	const struct file *file = tiers[tier].len ? &tiers[tier].at[tiers[tier].len - 1] : NULL;

	return file && (tier > TIER_INTERVALS ||
			segment_is_before(file->segment, expiry->unfinished))
		       ? file
		       : NULL;
}

static int tier_out_of_time(const struct expiry *expiry, const struct files *tiers)
{
	for (int tier = 0; tier < TIERS; tier++) {
		const struct file *file = oldest(expiry, tiers, tier);

		if (file && (file->age_ns >= expiry->limits.retention_ns ||
			     (tier == TIER_INTERVALS && expiry->all_thinned &&
			      file->age_ns >= DETAIL_MAX_NS)))
			return tier;
	}
	return -1;
}

static int tier_out_of_room(const struct expiry *expiry, const struct files *tiers)
{
	int fullest = -1;

	for (int tier = 0; tier < TIERS; tier++) {
		const struct file *file = oldest(expiry, tiers, tier);

		if (file && file->age_ns >= claims[tier].age_ns)
			return tier;
		if (file && (fullest < 0 || tiers[tier].bytes * claims[fullest].percent >
						    tiers[fullest].bytes * claims[tier].percent))
			fullest = tier;
	}
	return fullest;
}

/* Finer blocks go before their sums, or they would be summed again. */
static int finest_with_that_time(const struct expiry *expiry, const struct files *tiers, int tier)
{
	uint64_t age_ns = oldest(expiry, tiers, tier)->age_ns;

	for (int finer = 0; finer < tier; finer++) {
		const struct file *file = oldest(expiry, tiers, finer);

		if (file && file->age_ns >= age_ns)
			return finer;
	}
	return tier;
}

/* Room is left for a segment of each tier, as they grow until we next look. */
int expire_store(struct expiry *expiry, struct store *store, struct error *err)
{
	uint64_t room =
		expiry->limits.bytes - (TIERS + 1) * (expiry->limits.bytes / SEGMENTS_IN_DISK);
	struct files tiers[TIERS] = { 0 };
	int ret = list_files(store, tiers, err);

	expiry->bytes =
		tiers[TIER_INTERVALS].bytes + tiers[TIER_MINUTES].bytes + tiers[TIER_HOURS].bytes;
	if (expiry->disk_is_full && expiry->bytes)
		room = MIN(room, expiry->bytes - expiry->bytes / PARTS_ON_A_FULL_DISK - 1);
	while (!ret) {
		int late = tier_out_of_time(expiry, tiers);
		int tier =
			late < 0 && expiry->bytes > room ? tier_out_of_room(expiry, tiers) : late;
		const struct file *file;

		if (tier < 0)
			break;
		tier = finest_with_that_time(expiry, tiers, tier);
		file = &tiers[tier].at[--tiers[tier].len];
		ret = data_dir_remove(expiry->dir, file->segment->file, err);
		tiers[tier].bytes -= file->bytes;
		expiry->bytes -= ret ? 0 : file->bytes;
		expiry->freed += ret ? 0 : file->bytes;
		expiry->lost_detail |= late < 0 && !expiry->disk_is_full &&
				       tier == TIER_INTERVALS && file->age_ns < DETAIL_NS;
	}
	for (int tier = 0; tier < TIERS; tier++)
		vec_free(&tiers[tier]);
	return ret;
}
