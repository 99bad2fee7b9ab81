/* Why a row waited for a CPU. What is a neighbour and what is the row itself depends on the row. */
#pragma once

#include "rows/row.h"

enum blame_kind {
	BLAME_NEIGHBOUR,
	BLAME_SELF,
	BLAME_THROTTLED,
	BLAME_IDLE,
	BLAME_UNKNOWN,
	BLAME_OTHER, /* several small causes */
};

/* Strings are borrowed and untrusted. Times are nanoseconds. */
struct row_cause {
	enum blame_kind kind;
	const char *name;	     /* a path or a group's value; NULL if the cause is no cgroup */
	const char *title;	     /* what people call it; never NULL */
	const struct labels *labels; /* NULL if the name is */
	uint64_t wait, by_length[WAIT_CLASSES];
	const void *identity; /* its cgroup or group */
};

struct row_waits {
	enum status status; /* without a value, all else is 0 */
	uint64_t wait, by_length[WAIT_CLASSES];
	uint64_t count, p50, p99, longest; /* of the waits that have ended, except the longest */
	struct row_cause *causes;	   /* the largest first; they add up to `wait` */
	size_t len;
};

/* Valid as long as the report. With shape.culprits, the causes are the row's victims. */
const struct row_waits *row_waits(struct report *report, struct row *row);

/* "neighbour", "self" and so on. */
const char *blame_kind_name(enum blame_kind kind);

/* What people call the row in a list with no tree. */
const char *row_short_name(struct report *report, const struct row *row);

/* The cause of most of the time in waits of this class and longer, or NULL if there were none. */
const struct row_cause *row_waits_leader(const struct row_waits *waits, int first_class);

/*
 * A copy with `keep` causes and one BLAME_OTHER for the rest. With `for_people`, that one comes
 * last and the leading cause of long waits stays too. The caller frees its causes.
 */
struct row_waits row_waits_cut(const struct row_waits *waits, size_t keep, bool for_people);
