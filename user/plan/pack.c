#include "plan/pack.h"

/*
 * Packing is NP-hard and these problems are small, so a greedy pass is run in several orders and
 * the best is kept. The work is counted, not timed: one request always gives one plan.
 */
enum { MAX_ROUNDS = 200, WORK_LIMIT = 60000 };

/* What a choice costs. A top-down member takes no counter, but is one more read at each switch. */
enum { COST_EVENT = 2, COST_MEMBER = 1, COST_GROUP = 1000 };

/* A set with its leaders, that fits in a bin. */
struct piece {
	struct indexes events;
	bool own_bin;
	unsigned int rank; /* pieces are placed from the highest down */
	size_t number;
};

struct packer {
	const struct pack_problem *problem;
	VEC(struct piece) pieces;
	struct indexes scratch;
	size_t work;
};

bool indexes_have(const struct indexes *list, int index)
{
	for (size_t i = 0; i < list->len; i++)
		if (list->at[i] == index)
			return true;
	return false;
}

void indexes_add(struct indexes *list, int index)
{
	if (!indexes_have(list, index))
		vec_push(list, index);
}

static bool includes(const struct indexes *whole, const struct indexes *part)
{
	for (size_t i = 0; i < part->len; i++)
		if (!indexes_have(whole, part->at[i]))
			return false;
	return true;
}

int bins_find(const struct bins *bins, const struct indexes *events)
{
	for (size_t i = 0; i < bins->len; i++)
		if (includes(&bins->at[i], events))
			return (int)i;
	return -1;
}

void bins_free(struct bins *bins)
{
	vec_each(bin, bins)
		vec_free(bin);
	vec_free(bins);
}

const struct event_encoding *encoding_on(const struct event *event, const struct pmu *pmu)
{
	for (size_t i = 0; i < event->encodings.len; i++)
		if (event->encodings.at[i].pmu == pmu)
			return &event->encodings.at[i];
	return NULL;
}

size_t bin_group(const struct pack_problem *problem, const struct indexes *bin,
		 const struct pmu *pmu, const struct event_encoding **group)
{
	size_t count = 0;

	for (size_t i = 0; i < bin->len && count < GROUP_MAX_EVENTS; i++) {
		group[count] = encoding_on(problem->events.at[bin->at[i]].event, pmu);
		count += group[count] != NULL;
	}
	return count;
}

static bool is_slots(const struct pack_problem *problem, int index)
{
	const struct event *event = problem->events.at[index].event;

	for (size_t i = 0; i < event->encodings.len; i++)
		if (event->encodings.at[i].needs.topdown == TOPDOWN_SLOTS)
			return true;
	return false;
}

/* Adds an event, and the slots that it needs. Slots goes to the front. */
static void bin_add(const struct pack_problem *problem, struct indexes *bin, int index)
{
	if (problem->events.at[index].leader >= 0)
		bin_add(problem, bin, problem->events.at[index].leader);
	if (indexes_have(bin, index))
		return;
	vec_push(bin, index);
	if (is_slots(problem, index)) {
		memmove(bin->at + 1, bin->at, (bin->len - 1) * sizeof(*bin->at));
		bin->at[0] = index;
	}
}

static bool fits(struct packer *packer, const struct indexes *bin)
{
	const struct pack_problem *problem = packer->problem;

	if (bin->len > GROUP_MAX_EVENTS)
		return false;
	for (size_t i = 0; i < problem->layout_count; i++) {
		const struct layout *layout = &problem->layouts[i];
		const struct event_encoding *group[GROUP_MAX_EVENTS];
		size_t count = bin_group(problem, bin, layout->pmu, group);
		int counters[GROUP_MAX_EVENTS];

		packer->work++;
		if (count && !assign_counters(layout, group, count, counters))
			return false;
		if (count && problem->check &&
		    !problem->check(problem->context, layout, group, count))
			return false;
	}
	return true;
}

/* The bin as it would be with these events too. It lasts until the next call. */
static const struct indexes *joined(struct packer *packer, const struct indexes *bin,
				    const struct indexes *events)
{
	vec_reserve(&packer->scratch, bin->len + 1);
	packer->scratch.len = bin->len;
	for (size_t i = 0; i < bin->len; i++)
		packer->scratch.at[i] = bin->at[i];
	for (size_t i = 0; i < events->len; i++)
		bin_add(packer->problem, &packer->scratch, events->at[i]);
	return &packer->scratch;
}

static int bin_cost(const struct pack_problem *problem, const struct indexes *bin)
{
	const struct event_encoding *group[GROUP_MAX_EVENTS];
	int cost = 0;

	for (size_t i = 0; i < bin->len; i++)
		cost += problem->events.at[bin->at[i]].leader >= 0 ? COST_MEMBER : COST_EVENT;
	for (size_t i = 0; i < problem->layout_count; i++)
		if (bin_group(problem, bin, problem->layouts[i].pmu, group))
			cost += COST_GROUP;
	return cost;
}

/*
 * Returns whether the events fit in a bin. One alone always gets a bin, to count or to say why not.
 */
static bool add_piece(struct packer *packer, const struct indexes *events, bool own_bin)
{
	struct piece piece = { .own_bin = own_bin, .number = packer->pieces.len };

	for (size_t i = 0; i < events->len; i++)
		bin_add(packer->problem, &piece.events, events->at[i]);
	if (events->len > 1 && !fits(packer, &piece.events)) {
		vec_free(&piece.events);
		return false;
	}
	vec_push(&packer->pieces, piece);
	return true;
}

static void add_set(struct packer *packer, const struct pack_set *set)
{
	struct indexes members = { 0 };

	if (!set->events.len || add_piece(packer, &set->events, set->own_bin))
		return;
	/* Top-down members are divided by their sum, so they stay in one bin. */
	for (size_t i = 0; i < set->events.len; i++)
		if (packer->problem->events.at[set->events.at[i]].leader >= 0)
			vec_push(&members, set->events.at[i]);
	if (members.len && !add_piece(packer, &members, false))
		members.len = 0;
	for (size_t i = 0; i < set->events.len; i++)
		if (!indexes_have(&members, set->events.at[i]))
			add_piece(packer, &(struct indexes){ &set->events.at[i], 1, 1 }, false);
	vec_free(&members);
}

/* The bin to which the piece adds least, or -1 if it fits in none. */
static int choose_bin(struct packer *packer, const struct bins *bins, const struct piece *piece)
{
	int best = -1, best_cost = 0;

	for (size_t i = 0; i < bins->len; i++) {
		const struct indexes *bin = joined(packer, &bins->at[i], &piece->events);
		int cost = bin_cost(packer->problem, bin) - bin_cost(packer->problem, &bins->at[i]);

		packer->work++;
		if ((best < 0 || cost < best_cost) && fits(packer, bin)) {
			best = (int)i;
			best_cost = cost;
		}
	}
	return best;
}

static int by_rank(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	if (a->own_bin != b->own_bin)
		return b->own_bin - a->own_bin;
	if (a->rank != b->rank && !a->own_bin)
		return a->rank < b->rank ? 1 : -1;
	return a->number < b->number ? -1 : 1;
}

/* Returns the cost of the packing. */
static int place_pieces(struct packer *packer, struct bins *bins)
{
	int cost = 0;

	vec_sort(&packer->pieces, by_rank);
	vec_each(piece, &packer->pieces) {
		struct indexes *bin;
		int chosen;

		if (bins_find(bins, &piece->events) >= 0)
			continue;
		chosen = piece->own_bin ? -1 : choose_bin(packer, bins, piece);
		bin = chosen < 0 ? vec_add(bins) : &bins->at[chosen];
		vec_each(event, &piece->events)
			bin_add(packer->problem, bin, *event);
	}
	vec_each(bin, bins)
		cost += bin_cost(packer->problem, bin);
	return cost;
}

/* Large pieces first. Later rounds add noise to the sizes; single events stay last. */
static void rank_pieces(struct packer *packer, unsigned int round)
{
	uint32_t state = round;

	vec_each(piece, &packer->pieces) {
		unsigned int size = 0;

		vec_each(event, &piece->events)
			size += packer->problem->events.at[*event].leader < 0;
		state = state * 1664525 + 1013904223;
		piece->rank = size * 64 + (piece->events.len > 1 ? 1024 : 0);
		if (round)
			piece->rank += (state >> 16) % (round % 4 * 128 + 64);
	}
}

void pack(const struct pack_problem *problem, struct bins *bins)
{
	struct packer packer = { .problem = problem };
	/* A check may open counters, which is too slow to do again and again. */
	unsigned int rounds = problem->check ? 1 : MAX_ROUNDS;
	int best = 0;

	for (size_t i = 0; i < problem->sets.len; i++)
		add_set(&packer, &problem->sets.at[i]);
	for (unsigned int round = 0; !round || (round < rounds && packer.work < WORK_LIMIT);
	     round++) {
		struct bins attempt = { 0 };
		int cost;

		rank_pieces(&packer, round);
		cost = place_pieces(&packer, &attempt);
		if (round && cost >= best) {
			bins_free(&attempt);
			continue;
		}
		bins_free(bins);
		*bins = attempt;
		best = cost;
		if (bins->len <= 1)
			break;
	}
	vec_each(piece, &packer.pieces)
		vec_free(&piece->events);
	vec_free(&packer.pieces);
	vec_free(&packer.scratch);
}
