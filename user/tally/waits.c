#include "tally/waits.h"

#include <math.h>
#include <sys/param.h>

#include "cgroup/task.h"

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

static bool precedes(const struct cause *a, const struct cause *b)
{
	if (a->serial != b->serial)
		return a->serial < b->serial;
	if (a->cgroup != b->cgroup)
		return (uintptr_t)a->cgroup < (uintptr_t)b->cgroup;
	return 2 * a->reason + a->several < 2 * b->reason + b->several;
}

/* Returns whether it is new. In order of serial, a new cgroup moves few others. */
static bool add_cause(struct waits *waits, struct cause cause)
{
	size_t at = 0, end = waits->causes.len;

	cause.serial = cause.cgroup ? (uint32_t)cause.cgroup->serial : 0;
	while (at < end) {
		size_t middle = (at + end) / 2;

		if (precedes(&waits->causes.at[middle], &cause))
			at = middle + 1;
		else
			end = middle;
	}
	if (at < waits->causes.len && !precedes(&cause, &waits->causes.at[at])) {
		wait_add(waits->causes.at[at].by_length, cause.by_length);
		return false;
	}
	vec_reserve(&waits->causes, MAX(waits->causes.len + 1, CELL_CAUSES));
	memmove(waits->causes.at + at + 1, waits->causes.at + at,
		(waits->causes.len++ - at) * sizeof(cause));
	waits->causes.at[at] = cause;
	if (cause.cgroup)
		cgroup_hold(cause.cgroup);
	return true;
}

void waits_add_cause(struct waits *waits, struct cgroup *victim, const struct cause *cause)
{
	size_t most =
		cause->cgroup && task_of_node(cause->cgroup) ? MAX_CULPRIT_TASKS : MAX_CULPRITS;
	struct cause settled = *cause;

	if (cause->reason == REASON_CPU_RAN && !cause->cgroup && !cause->several)
		settled.reason = REASON_CPU_UNKNOWN;
	if (wait_sum(cause->by_length, 0) && add_cause(waits, settled) &&
	    waits->causes.len % (2 * most) == 0)
		waits_trim(waits, victim, most);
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

struct ranked {
	struct cause *cause;
	double weight;
};

static bool may_fold(const struct cause *cause, const struct cgroup *victim)
{
	return cause_has_culprit(cause) && !cause->several && cause->cgroup != victim;
}

static int by_reason_and_weight(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return a->cause->reason - b->cause->reason
		       ?: (a->weight < b->weight) - (a->weight > b->weight)
				  ?: (a->cause > b->cause) - (a->cause < b->cause);
}

/* A rare long stall weighs as much as a steady neighbour. */
static double weight(const struct cause *cause, const uint64_t all[WAIT_CLASSES])
{
	return (double)wait_sum(cause->by_length, 0) / ((double)wait_sum(all, 0) + 1) +
	       (double)wait_sum(cause->by_length, FIRST_LONG_WAIT_CLASS) /
		       ((double)wait_sum(all, FIRST_LONG_WAIT_CLASS) + 1);
}

void waits_trim(struct waits *waits, struct cgroup *victim, size_t keep)
{
	uint64_t sums[REASON_COUNT][WAIT_CLASSES] = { 0 };
	size_t culprits[REASON_COUNT] = { 0 }, most = 0;
	struct waits before = { .causes = waits->causes };
	VEC(struct ranked) ranking = { 0 };

	vec_each(cause, &before.causes) {
		wait_add(sums[cause->reason], cause->by_length);
		culprits[cause->reason] += may_fold(cause, victim);
		most = MAX(most, culprits[cause->reason]);
	}
	if (most <= keep)
		return;
	vec_each(cause, &before.causes)
		if (may_fold(cause, victim))
			vec_push(&ranking,
				 (struct ranked){ cause, weight(cause, sums[cause->reason]) });
	vec_sort(&ranking, by_reason_and_weight);
	for (size_t i = keep; i < ranking.len; i++) {
		struct cause *cause = ranking.at[i].cause;
		struct cgroup *culprit = cause->cgroup;

		if (cause->reason != ranking.at[i - keep].cause->reason)
			continue;
		cause->several = true;
		if ((cause->cgroup = cgroup_common_ancestor(victim, culprit)))
			cgroup_hold(cause->cgroup);
		cgroup_release(culprit);
	}
	waits->causes = (typeof(waits->causes)){ 0 };
	vec_each(cause, &before.causes)
		add_cause(waits, *cause);
	waits_free(&before);
	vec_free(&ranking);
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
