/* What changed between two reports. Rows, figures and causes are matched by name. */
#pragma once

#include "rows/causes.h"

/* A total before is scaled to the time that was counted now. NaN stands for no value. */
struct figure_change {
	double now, before, doubt;
	enum status status; /* the worse of the two */
};

struct cause_change {
	const struct row_cause *cause; /* of either report */
	double now, before;
};

/* A row that only one report has counted nothing in the other. */
struct row_change {
	const char *name; /* untrusted */
	struct row *now, *before, *either;
	struct figure_change *figures;	 /* one for each heading of the later report */
	VEC(struct cause_change) causes; /* the largest change first */
	double p99_now, p99_before;	 /* of the lengths of waits */
};

/* Valid as long as both reports. */
struct changes {
	struct report *now, *before;
	int key; /* the heading by whose change the rows are sorted, or -1 */
	bool with_causes;
	VEC(struct row_change) rows;
	size_t hidden; /* by the limit */
};

/* Makes rows that can be matched, and all of them. A limit is for changes_build(). */
void changes_prepare_shape(struct shape *shape);
void changes_build(struct changes *changes, struct report *now, struct report *before, size_t limit,
		   bool with_causes);
void changes_free(struct changes *changes);
