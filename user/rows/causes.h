/* Why a row lost time. What is a neighbour and what is the row itself depends on the row. */
#pragma once

#include "rows/row.h"
#include "tally/slowdown.h"

/* Strings are borrowed and untrusted. Times are nanoseconds. */
struct row_cause {
	enum reason reason;
	enum whose whose;
	const char *name;	     /* a path or a group's value; NULL if the cause is no cgroup */
	const char *title;	     /* what people call that, or else the cause; never NULL */
	const struct labels *labels; /* NULL if the name is */
	uint64_t wait, by_length[WAIT_CLASSES];
	struct cgroup *cgroup;	  /* the other one, or a member of its group; may be NULL */
	const void *identity;	  /* that cgroup or group */
	struct slowdown slowdown; /* of a neighbour on its core */
};

struct row_waits {
	enum status status; /* without a value, all else is 0 */
	uint64_t wait, by_length[WAIT_CLASSES];
	uint64_t count, p50, p99, longest; /* of waits for a CPU; all but the last, of ended ones */
	struct row_cause *causes;	   /* the largest first; they add up to `wait` */
	size_t len;
};

/*
 * Those of the shape's topic. Valid as long as the report. With shape.culprits, the causes are the
 * row's victims.
 */
const struct row_waits *row_waits(struct report *report, struct row *row);

/* The same for any reasons, without lengths, and worked out at each call. */
struct row_waits *row_waits_for(struct report *report, const struct row *row, reason_set reasons);

/* The sum in a column that is derived from reasons. It is cheap, and needs no report_fill(). */
static inline uint64_t row_derived_count(const struct report *report, const struct row *row,
					 const struct column *column)
{
	return row->counts[column - report->request.plan->columns.at].value;
}

/* Partial if only some of them have a value. */
enum status row_reasons_status(const struct report *report, const struct row *row,
			       reason_set reasons);

/* "neighbour", "self", "reply" and so on. */
const char *cause_kind(const struct row_cause *cause);

/* "limit of shop", and "on the CPU limit of shop". Untrusted; the caller frees them. */
char *cause_title(const struct row_cause *cause);
char *cause_phrase(const struct row_cause *cause);

/* A slash alone does not read as a name. */
static inline const char *title_in_words(const char *title)
{
	return strcmp(title, "/") == 0 ? "the root cgroup" : title;
}

/* What people call the row in a list with no tree. */
const char *row_short_name(struct report *report, const struct row *row);

/* The cause of most of the time in waits of this class and longer, or NULL if there were none. */
const struct row_cause *row_waits_leader(const struct row_waits *waits, int first_class);

/*
 * A copy with `keep` causes and one of WHOSE_SEVERAL for the rest. With `for_people`, that one
 * comes last and the leading cause of long waits stays too. The caller frees its causes.
 */
struct row_waits row_waits_cut(const struct row_waits *waits, size_t keep, bool for_people);
