#include "tally/scale.h"

struct member {
	uint64_t owner;
	size_t first; /* of its counts */
};

static uint64_t in_proportion(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	unsigned __int128 result =
		((unsigned __int128)value * numerator + denominator / 2) / denominator;

	return result > INT64_MAX ? INT64_MAX : (uint64_t)result;
}

static struct count scale_reading(const struct reading *reading, bool no_scale)
{
	struct count count = { reading->value, reading->enabled, reading->running, 0, 0 };

	if (no_scale || count.running >= count.enabled)
		return count;
	if (count.running)
		count.value = in_proportion(count.value, count.enabled, count.running);
	else
		count.uncounted = count.enabled;
	return count;
}

/* members are the slices of one owner. */
static void fill_in(struct count *counts, const struct member *members, size_t len)
{
	uint64_t value = 0, seen = 0;

	for (size_t i = 0; i < len; i++) {
		const struct count *count = &counts[members[i].first];

		if (count->running) {
			value += count->value;
			seen += count->enabled;
		}
	}
	for (size_t i = 0; seen && i < len; i++) {
		struct count *count = &counts[members[i].first];

		if (count->uncounted)
			*count = (struct count){ in_proportion(value, count->enabled, seen),
						 count->enabled, 0, 0, 0 };
	}
}

static int by_owner(const void *a, const void *b)
{
	const struct member *x = a, *y = b;

	return (x->owner > y->owner) - (x->owner < y->owner);
}

/* Leaving these slices at 0 would undercount a cgroup that runs in short bursts on many CPUs. */
static void estimate_uncounted_slices(const struct snapshot *snapshot, struct count *counts)
{
	size_t len = snapshot->slices.len;
	struct member *members = xcalloc(len, sizeof(*members));

	for (size_t i = 0; i < len; i++)
		members[i] =
			(struct member){ snapshot->slices.at[i].owner, i * snapshot->counters };
	qsort(members, len, sizeof(*members), by_owner);
	for (size_t first = 0, end = 0; first < len; first = end) {
		while (end < len && members[end].owner == members[first].owner)
			end++;
		for (size_t counter = 0; counter < snapshot->counters; counter++)
			fill_in(counts + counter, members + first, end - first);
	}
	free(members);
}

void scale_snapshot(const struct snapshot *snapshot, bool no_scale, struct count *counts)
{
	bool any_uncounted = false;

	for (size_t i = 0; i < snapshot->readings.len; i++) {
		counts[i] = scale_reading(&snapshot->readings.at[i], no_scale);
		any_uncounted |= counts[i].uncounted != 0;
	}
	if (any_uncounted)
		estimate_uncounted_slices(snapshot, counts);
}
