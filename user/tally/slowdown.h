/* The instructions that a victim lost to a neighbour on its core, from bpf/slowdown.bpf.h's pairs.
 */
#pragma once

#include "tally/waits.h"

/* Sums over the victims and neighbours that have enough pairs. A zeroed one is empty. */
struct slowdown {
	double judged_ns; /* their time beside each other */
	double alone;	  /* the instructions that it would have been worth, alone */
	double lost, variance;
};

struct slowdown_figure {
	bool is_known;
	double lost, lost_margin;   /* instructions; the margins are of a 95% interval */
	double share, share_margin; /* of its speed while it was beside the neighbour */
};

/* `pairs` are the sums of a REASON_SIBLING_PAIRS. */
struct slowdown slowdown_of_pairs(const uint64_t pairs[WAIT_CLASSES], uint64_t beside_ns);

/* Empty unless `cause`, which is one of `waits`, is sibling-time and has pairs. */
struct slowdown slowdown_of_cause(const struct waits *waits, const struct cause *cause);

void slowdown_add(struct slowdown *sum, const struct slowdown *more);

/* Known only if nearly all of the time beside the neighbour was judged. */
struct slowdown_figure slowdown_figure(const struct slowdown *slowdown, uint64_t beside_ns);
