/* The time that one cgroup's own tasks lost, and why. Times are nanoseconds. */
#pragma once

#include "cgroup/tree.h"
#include "event/reason_table.h"

/* A cause's time is split by the length of the whole wait: under 1 ms, to 10, to 100, and longer.
 */
enum { WAIT_CLASSES = 4, FIRST_LONG_WAIT_CLASS = 2 };

/* A share of the time: one reason, and the other cgroup in it. */
struct cause {
	struct cgroup *cgroup; /* held by the waits that have it; NULL if none is known */
	uint8_t reason;
	bool several; /* culprits; `cgroup` is the nearest that has them and the victim below it */
	uint32_t serial; /* private: the cgroup's, as far as it fits */
	uint64_t by_length[WAIT_CLASSES];
};

static inline bool cause_has_culprit(const struct cause *cause)
{
	return cause->cgroup && reason_info(cause->reason)->party == PARTY_CULPRIT;
}

/*
 * Buckets 0 to 3 are 256 ns wide, as are 4 to 7. After those, each four are twice as wide as the
 * four before. Stored data has these numbers.
 */
enum { WAIT_BUCKETS = 128 };

struct wait_bucket {
	uint64_t index : 8, count : 56;
};

/* A zeroed one is empty. A wait for a CPU is in the histogram once it has ended. */
struct waits {
	VEC(struct cause) causes;	 /* the oldest cgroup first */
	VEC(struct wait_bucket) buckets; /* by index; none is empty */
	uint64_t longest;
};

/* Most cells have no more causes than this. */
enum { CELL_CAUSES = 3 };

static inline void waits_prefetch(const struct waits *waits)
{
	/* A prefetch of NULL would walk the page tables each time. */
	prefetch(waits->causes.at ?: (const void *)waits, CELL_CAUSES * sizeof(struct cause));
	prefetch_line(waits->buckets.at ?: (const void *)waits);
}

/*
 * A tally keeps this many culprits of one victim for each place and reason, and folds the smallest
 * beyond. History sums removed cgroups by their group before it has so many.
 */
enum { MAX_CULPRITS = 16384, MAX_CULPRIT_TASKS = 256 };

/* Time behind a cgroup that has no name is of unknown cause. */
void waits_add_cause(struct waits *waits, struct cgroup *victim, const struct cause *cause);
void waits_add_lengths(struct waits *waits, unsigned int bucket, uint64_t count);
void waits_merge(struct waits *waits, struct cgroup *victim, const struct waits *more);

/* The two halves of that: the causes, and the histogram with the longest wait. */
void waits_merge_causes(struct waits *waits, struct cgroup *victim, const struct waits *more);
void waits_merge_lengths(struct waits *waits, const struct waits *more);

/* Empties it, and keeps its memory. */
void waits_clear(struct waits *waits);
void waits_free(struct waits *waits);

/*
 * For each reason, keeps the victim itself and the `keep` culprits that matter most, in all or
 * among long waits. The rest become `several`, so no total changes, nor what an ancestor counts as
 * its own.
 */
void waits_trim(struct waits *waits, struct cgroup *victim, size_t keep);

/* How many waits have ended. */
uint64_t waits_count(const struct waits *waits);

/* The length that this fraction of them did not pass, to within a bucket; 0 if there are none. */
uint64_t waits_quantile(const struct waits *waits, double fraction);

/* The sum of by_length from one class on. */
static inline uint64_t wait_sum(const uint64_t by_length[WAIT_CLASSES], int first_class)
{
	uint64_t sum = 0;

	for (int i = first_class; i < WAIT_CLASSES; i++)
		sum += by_length[i];
	return sum;
}

/* The time, with that in long waits counted ten times, so that a rare stall is not overlooked. */
static inline uint64_t wait_harm(const uint64_t by_length[WAIT_CLASSES])
{
	return wait_sum(by_length, 0) + 9 * wait_sum(by_length, FIRST_LONG_WAIT_CLASS);
}

static inline void wait_add(uint64_t sums[WAIT_CLASSES], const uint64_t more[WAIT_CLASSES])
{
	for (int i = 0; i < WAIT_CLASSES; i++)
		sums[i] += more[i];
}

/* The nearest cgroup that is or has both; NULL if either is not a real cgroup. */
struct cgroup *cgroup_common_ancestor(struct cgroup *a, struct cgroup *b);
