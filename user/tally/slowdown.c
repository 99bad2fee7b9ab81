#include "tally/slowdown.h"

#include <math.h>

enum { FEWEST_PAIRS = 20 };

/* Student's t for that many. */
#define STANDARD_ERRORS 2.1
#define LEAST_JUDGED 0.9

struct slowdown slowdown_of_pairs(const uint64_t pairs[WAIT_CLASSES], uint64_t beside_ns)
{
	double count = (double)pairs[PAIR_COUNT], alone, drop, variance;
	double spans = ldexp((double)beside_ns, -PAIR_RATE_BITS);

	if (count < FEWEST_PAIRS || !pairs[PAIR_ALONE])
		return (struct slowdown){ 0 };
	alone = (double)pairs[PAIR_ALONE] / count;
	drop = alone - (double)pairs[PAIR_BESIDE] / count;
	variance = fmax((double)pairs[PAIR_SQUARES] / count - drop * drop, 0) / (count - 1);
	return (struct slowdown){ (double)beside_ns, alone * spans, drop * spans,
				  variance * spans * spans };
}

/* The causes of one cgroup lie together, in the order of their reasons. */
struct slowdown slowdown_of_cause(const struct waits *waits, const struct cause *cause)
{
	const struct cause *end = waits->causes.at + waits->causes.len;

	if (cause->reason != REASON_SIBLING || cause->several || !cause->cgroup)
		return (struct slowdown){ 0 };
	for (const struct cause *next = cause + 1; next < end && next->cgroup == cause->cgroup;
	     next++)
		if (next->reason == REASON_SIBLING_PAIRS && !next->several)
			return slowdown_of_pairs(next->by_length, wait_sum(cause->by_length, 0));
	return (struct slowdown){ 0 };
}

void slowdown_add(struct slowdown *sum, const struct slowdown *more)
{
	*sum = (struct slowdown){ sum->judged_ns + more->judged_ns, sum->alone + more->alone,
				  sum->lost + more->lost, sum->variance + more->variance };
}

struct slowdown_figure slowdown_figure(const struct slowdown *slowdown, uint64_t beside_ns)
{
	double margin = STANDARD_ERRORS * sqrt(slowdown->variance), scale;

	if (slowdown->alone <= 0 || slowdown->judged_ns < LEAST_JUDGED * (double)beside_ns)
		return (struct slowdown_figure){ 0 };
	scale = (double)beside_ns / slowdown->judged_ns;
	return (struct slowdown_figure){ true, scale * slowdown->lost, scale * margin,
					 slowdown->lost / slowdown->alone,
					 margin / slowdown->alone };
}
