/* A run of past intervals, summed over all CPUs, from which any row's sparklines can be drawn. */
#pragma once

#include "tui/fields.h"

/* The oldest steps go when there are more than this many, or when they take more memory. */
enum { TRAIL_STEPS = 180, TRAIL_BYTES = 32 << 20 };

struct trail_step {
	struct tally *tally;
	double *values; /* one per field, for the subject; NULL until they are needed */
};

/* A zeroed one is empty. */
struct trail {
	VEC(struct trail_step) steps; /* oldest first */
	size_t bytes;
	struct cgroup *subject; /* held; whose values the steps have */
	struct shape shape;
};

void trail_free(struct trail *trail);

/* Appends a tally by PLACE_ALL, which the trail then owns. */
void trail_take(struct trail *trail, struct tally *tally);

/* Gives every step the values of the subject's row. Steps that have them already cost nothing. */
void trail_evaluate(struct trail *trail, const struct report_request *request,
		    const struct fields *fields, struct cgroup *subject);
