/* Recent intervals, summed over all CPUs, from which any row's sparklines can be drawn. */
#pragma once

#include "top/fields.h"

/* The oldest steps go when there are more than this many, or when they take more memory. */
enum { SPARKLINE_STEPS = 180, SPARKLINE_BYTES = 32 << 20 };

struct sparkline_step {
	struct tally *tally;
	double *values; /* one per field, for the anchor; NULL until they are needed */
};

/* A zeroed one is empty. */
struct sparklines {
	VEC(struct sparkline_step) steps; /* oldest first */
	size_t bytes;
	struct cgroup *anchor; /* held; whose values the steps have */
	struct shape shape;
};

void sparklines_free(struct sparklines *sparklines);

/* Appends a tally by PLACE_ALL, and takes it over. */
void sparklines_take(struct sparklines *sparklines, struct tally *tally);

/* Gives every step the values of the anchor's row. Steps that have them already cost nothing. */
void sparklines_evaluate(struct sparklines *sparklines, const struct report_request *request,
			 const struct fields *fields, struct cgroup *anchor);
