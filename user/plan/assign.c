#include "plan/assign.h"

#define BIT(n) (UINT64_C(1) << (n))
#define EVEN_BITS UINT64_C(0x5555555555555555)

struct claim {
	uint64_t general, fixed;
	bool pair;
	int weight;
	int *counter;
};

static bool registers_suffice(const struct layout *layout,
			      const struct event_encoding *const *events, size_t count)
{
	int left[] = {
		[SHARED_OFFCORE] = layout->offcore, [SHARED_LATENCY] = 1, [SHARED_FRONTEND] = 1
	};

	for (size_t i = 0; i < count; i++) {
		enum shared_register kind = events[i]->needs.shared;
		bool shares = kind == SHARED_NONE;

		for (size_t k = 0; k < i && !shares; k++)
			shares = events[k]->needs.shared == kind &&
				 events[k]->needs.shared_value == events[i]->needs.shared_value;
		if (!shares && left[kind]-- == 0)
			return false;
	}
	return true;
}

int repeated_member(const struct event_encoding *const *events, size_t index)
{
	const struct event_encoding *event = events[index];

	for (size_t k = 0; event->needs.topdown == TOPDOWN_MEMBER && k < index; k++)
		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): attrs start out zeroed */
		if (memcmp(&events[k]->attr, &event->attr, sizeof(event->attr)) == 0)
			return (int)(index - k);
	return 0;
}

/* There is one slots counter, and PERF_METRICS has one field for each member. */
static bool topdown_is_distinct(const struct event_encoding *const *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t k = 0; events[i]->needs.topdown && k < i; k++)
			if (events[k]->needs.topdown &&
			    events[k]->attr.config == events[i]->attr.config &&
			    !repeated_member(events, i))
				return false;
	return true;
}

/* Inserts in order of weight; equal weights keep their order. */
static void add_claim(struct claim *claims, size_t *count, const struct layout *layout,
		      const struct counter_needs *needs, int *counter)
{
	struct claim claim = { needs->general & (BIT(layout->general) - 1),
			       needs->fixed & layout->fixed, needs->pair, 0, counter };
	size_t at = (*count)++;

	if (claim.pair)
		claim.general &= EVEN_BITS & (BIT(layout->general - 1) - 1);
	claim.weight = __builtin_popcountll(claim.general) + __builtin_popcountll(claim.fixed);
	for (; at && claims[at - 1].weight > claim.weight; at--)
		claims[at] = claims[at - 1];
	claims[at] = claim;
}

/* As in the kernel: fewest allowed counters first, fixed ones preferred, and no backtracking. */
static bool assign_in_order(const struct claim *claims, size_t count, int budget)
{
	uint64_t general = 0, fixed = 0;

	for (const struct claim *claim = claims; claim < claims + count; claim++) {
		uint64_t open = claim->general & ~general;
		int counter;

		if (claim->fixed & ~fixed) {
			counter = __builtin_ctzll(claim->fixed & ~fixed);
			fixed |= BIT(counter);
			*claim->counter = COUNTER_FIXED + counter;
			continue;
		}
		if (claim->pair)
			open &= ~(general >> 1);
		budget -= claim->pair ? 2 : 1;
		if (!open || budget < 0)
			return false;
		counter = __builtin_ctzll(open);
		general |= (claim->pair ? UINT64_C(3) : 1) << counter;
		*claim->counter = counter;
	}
	return true;
}

/* Events 0xd0 to 0xd3, which the generic counts of loads and stores are too. */
static bool corrupts_sibling(const struct perf_event_attr *attr)
{
	uint8_t low = attr->config, result = attr->config >> 16;

	if (attr->type != PERF_TYPE_HW_CACHE)
		return attr->type != PERF_TYPE_HARDWARE && (low & 0xfc) == 0xd0;
	return (low == PERF_COUNT_HW_CACHE_L1D || low == PERF_COUNT_HW_CACHE_DTLB) &&
	       result == PERF_COUNT_HW_CACHE_RESULT_ACCESS;
}

/* These events corrupt the sibling thread's counters, so the kernel then uses only half. */
static int general_budget(const struct layout *layout, const struct event_encoding *const *events,
			  size_t count)
{
	for (size_t i = 0; i < count && layout->ht_bug; i++)
		if (corrupts_sibling(&events[i]->attr))
			return layout->general / 2;
	return layout->general;
}

static bool taken_alone_holds(const struct event_encoding *const *events, size_t count,
			      const int *counters)
{
	bool alone = false;
	int general = 0;

	for (size_t i = 0; i < count; i++) {
		alone |= events[i]->needs.taken_alone;
		general += counters[i] != COUNTER_NONE && counters[i] < COUNTER_FIXED;
	}
	return !alone || general <= 1;
}

bool assign_counters(const struct layout *layout, const struct event_encoding *const *events,
		     size_t count, int *counters)
{
	struct claim claims[GROUP_MAX_EVENTS + LAYOUT_MAX_HELD];
	size_t len = 0;
	int ignored;

	if (count > GROUP_MAX_EVENTS)
		return false;
	for (size_t i = 0; i < count; i++)
		counters[i] = COUNTER_NONE;
	if (!layout->general)
		return true;
	/* A pinned group is already in held[]. */
	for (size_t i = 0; i < layout->held_count && !(count && events[0]->attr.pinned); i++)
		add_claim(claims, &len, layout, &layout->held[i], &ignored);
	for (size_t i = 0; i < count; i++)
		if (events[i]->needs.topdown != TOPDOWN_MEMBER)
			add_claim(claims, &len, layout, &events[i]->needs, &counters[i]);
	return assign_in_order(claims, len, general_budget(layout, events, count)) &&
	       registers_suffice(layout, events, count) && topdown_is_distinct(events, count) &&
	       taken_alone_holds(events, count, counters);
}
