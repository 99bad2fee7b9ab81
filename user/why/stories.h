/* The findings of all subjects in one list, with nothing told twice. */
#pragma once

#include "findings/result.h"

/* One cause may hold back a chain of services. It is told once, for the one that lost most. */
struct story {
	const struct subject *subject;
	const struct finding *finding;
	VEC(const struct service *) others; /* that it held back, besides those on its trail */

	/* The lesser episodes of the same cause that were folded into it. */
	size_t repeats;
	uint64_t first_ns, last_ns;
};

struct stories {
	struct story *at;
	size_t len, cap;
};

/* Fills an empty list, worst first. What is always so comes after what happened. */
void stories_gather(struct stories *stories, const struct answer *answer);

/* Leaves each cause its worst few episodes, so that one that recurs does not hide the rest. */
void stories_fold_repeats(struct stories *stories);
void stories_free(struct stories *stories);
