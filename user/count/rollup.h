/* A tally with every cgroup's descendants added in. */
#pragma once

#include "count/tally.h"

struct total {
	struct cell_key key;	  /* the cgroup is borrowed from the tally */
	struct total *parent;	  /* in the same place */
	const struct count *self; /* one per column; NULL if only descendants ran */
	UT_hash_handle hh;
	struct count counts[]; /* one per column */
};

/* Valid while its tally is unchanged. It has a total for what ran and for the ancestors of that. */
struct rollup {
	struct tally *tally;
	struct total *totals;
	struct aggregate *blanks; /* per place and column: its CPUs, and a count of 0 */
};

#define total_each(each, rollup) \
	for (struct total * (each) = (rollup)->totals; (each); (each) = (each)->hh.next)

void rollup_build(struct rollup *rollup, struct tally *tally);
void rollup_free(struct rollup *rollup);

/* NULL if nothing ran there. */
const struct total *rollup_find(const struct rollup *rollup, struct cgroup *cgroup, int place);

/*
 * One column of counts, which may be NULL for a cgroup that did not run, joined with the state of
 * the place's CPUs. `uncore` says that the counts are those of [uncore]. A column that does not
 * apply there has no CPUs and has not failed, which reads as STATUS_NOT_SUPPORTED.
 */
struct aggregate rollup_aggregate(const struct rollup *rollup, const struct count *counts,
				  int place, size_t column, bool uncore);
