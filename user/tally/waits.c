#include "tally/waits.h"

#include <math.h>
#include <sys/param.h>

enum { BUCKETS_PER_OCTAVE = 4, FIRST_BUCKET_NS = 256, CELL_BUCKETS = 5 };

struct cgroup *cgroup_common_ancestor(struct cgroup *a, struct cgroup *b)
{
	while (a && b && a != b) {
		if (a->depth >= b->depth)
			a = a->parent;
		else
			b = b->parent;
	}
	return a == b ? a : NULL;
}

static void add_cause(struct waits *waits, const struct cause *cause)
{
	vec_each(known, &waits->causes) {
		if (known->cgroup == cause->cgroup && known->kind == cause->kind) {
			wait_add(known->by_length, cause->by_length);
			return;
		}
	}
	vec_reserve(&waits->causes, CELL_CAUSES);
	vec_push(&waits->causes, *cause);
	if (cause->cgroup)
		cgroup_hold(cause->cgroup);
}

void waits_add_cause(struct waits *waits, struct cgroup *victim, const struct cause *cause)
{
	size_t before = waits->causes.len;

	add_cause(waits, cause);
	if (waits->causes.len > before && waits->causes.len % ((size_t)2 * MAX_CULPRITS) == 0)
		waits_trim(waits, victim, MAX_CULPRITS);
}

void waits_add_lengths(struct waits *waits, unsigned int bucket, uint64_t count)
{
	size_t at = waits->buckets.len;

	if (!count)
		return;
	while (at && waits->buckets.at[at - 1].index >= bucket)
		at--;
	if (at == waits->buckets.len || waits->buckets.at[at].index != bucket) {
		vec_reserve(&waits->buckets, MAX(waits->buckets.len + 1, CELL_BUCKETS));
		for (size_t i = waits->buckets.len++; i > at; i--)
			waits->buckets.at[i] = waits->buckets.at[i - 1];
		waits->buckets.at[at] = (struct wait_bucket){ bucket, 0 };
	}
	waits->buckets.at[at].count += count;
}

void waits_merge_lengths(struct waits *waits, const struct waits *more)
{
	vec_each(bucket, &more->buckets)
		waits_add_lengths(waits, bucket->index, bucket->count);
	waits->longest = MAX(waits->longest, more->longest);
}

void waits_merge_causes(struct waits *waits, struct cgroup *victim, const struct waits *more)
{
	vec_each(cause, &more->causes)
		waits_add_cause(waits, victim, cause);
}

void waits_merge(struct waits *waits, struct cgroup *victim, const struct waits *more)
{
	waits_merge_causes(waits, victim, more);
	waits_merge_lengths(waits, more);
}

void waits_clear(struct waits *waits)
{
	vec_each(cause, &waits->causes)
		if (cause->cgroup)
			cgroup_release(cause->cgroup);
	waits->causes.len = waits->buckets.len = waits->longest = 0;
}

void waits_free(struct waits *waits)
{
	waits_clear(waits);
	vec_free(&waits->causes);
	vec_free(&waits->buckets);
}

struct ranking {
	const struct cgroup *victim;
	double per_ns, per_long_ns;
};

/* A rare long stall weighs as much as a steady neighbour. What is no culprit is always kept. */
static double weight(const struct ranking *ranking, const struct cause *cause)
{
	if (cause->kind != CAUSE_RAN || cause->cgroup == ranking->victim)
		return INFINITY;
	return (double)wait_sum(cause->by_length, 0) * ranking->per_ns +
	       (double)wait_sum(cause->by_length, FIRST_LONG_WAIT_CLASS) * ranking->per_long_ns;
}

/* Moves the `keep` that weigh most to the front. That is usually one, so sorting all is slower. */
static void select_heaviest(struct waits *waits, const struct ranking *ranking, size_t keep)
{
	struct cause *causes = waits->causes.at;

	for (size_t first = 0; first < keep; first++) {
		struct cause displaced = causes[first];
		size_t best = first;
		double most = weight(ranking, &displaced);

		for (size_t i = first + 1; i < waits->causes.len && most < INFINITY; i++) {
			double each = weight(ranking, &causes[i]);

			best = each > most ? i : best;
			most = each > most ? each : most;
		}
		causes[first] = causes[best];
		causes[best] = displaced;
	}
}

void waits_trim(struct waits *waits, struct cgroup *victim, size_t keep)
{
	uint64_t sums[WAIT_CLASSES] = { 0 };
	struct ranking ranking = { .victim = victim };
	size_t len = waits->causes.len;

	vec_each(cause, &waits->causes) {
		wait_add(sums, cause->by_length);
		keep += cause->kind != CAUSE_RAN || cause->cgroup == victim;
	}
	if (len <= keep)
		return;
	ranking.per_ns = 1 / ((double)wait_sum(sums, 0) + 1);
	ranking.per_long_ns = 1 / ((double)wait_sum(sums, FIRST_LONG_WAIT_CLASS) + 1);
	select_heaviest(waits, &ranking, keep);

	/* Each that is folded adds at most one, so the writing never overtakes the reading. */
	waits->causes.len = keep;
	for (size_t i = keep; i < len; i++) {
		struct cause folded = waits->causes.at[i];

		cgroup_release(folded.cgroup);
		folded.kind = CAUSE_OTHERS;
		folded.cgroup = cgroup_common_ancestor(victim, folded.cgroup);
		add_cause(waits, &folded);
	}
}

uint64_t waits_count(const struct waits *waits)
{
	uint64_t count = 0;

	vec_each(bucket, &waits->buckets)
		count += bucket->count;
	return count;
}

static double bucket_start(unsigned int index)
{
	unsigned int octave = index / BUCKETS_PER_OCTAVE, quarter = index % BUCKETS_PER_OCTAVE;

	return octave ? ldexp(FIRST_BUCKET_NS * (BUCKETS_PER_OCTAVE + quarter), (int)octave - 1)
		      : FIRST_BUCKET_NS * quarter;
}

/* The waits of a bucket are taken to be spread evenly over it, or up to the longest. */
uint64_t waits_quantile(const struct waits *waits, double fraction)
{
	double rank = ceil(fraction * (double)waits_count(waits));

	vec_each(bucket, &waits->buckets) {
		double start = bucket_start(bucket->index), end = bucket_start(bucket->index + 1);
		double count = (double)bucket->count, longest = (double)waits->longest;

		if (rank > count) {
			rank -= count;
			continue;
		}
		if (longest < end)
			return (uint64_t)fmin(longest, start + (longest - start) * rank / count);
		return (uint64_t)(start + (end - start) * (rank - 0.5) / count);
	}
	return 0;
}
