/* A tally with every cgroup's descendants added in. */
#pragma once

#include "base/arena.h"
#include "tally/tally.h"

struct total {
	struct cell_key key;	  /* the cgroup is borrowed from the tally */
	struct total *parent;	  /* in the same place */
	const struct count *self; /* its cell's; NULL if only descendants ran */
	struct total *next;
	bool awake;	       /* not only levels and limits went into it */
	struct count counts[]; /* one per column */
};

/* Valid while its tally is unchanged. It has a total for what ran and for the ancestors of that. */
struct rollup {
	struct tally *tally;
	struct total *totals, *last;
	struct pointer_map by_key;
	struct arena memory;
};

#define total_each(each, rollup) \
	for (struct total * (each) = (rollup)->totals; (each); (each) = (each)->next)

void rollup_build(struct rollup *rollup, struct tally *tally);
void rollup_free(struct rollup *rollup);

/* NULL if nothing ran there. */
const struct total *rollup_find(const struct rollup *rollup, struct cgroup *cgroup, int place);
