/* Puts a snapshot's waits into a tally: into its cells' causes, and into the cpu-wait columns. */
#pragma once

#include "tally/source.h"

void wait_counts_add(struct tally *tally, const struct snapshot *snapshot,
		     struct cgroup_tree *tree);

/* Adds to the cell's waits and to its columns. A culprit that has no cgroup is unknown. */
void wait_counts_add_cause(struct cell *cell, const struct columns *columns, struct cause cause);

/* For time behind a neighbour that turns out to be in the same row. */
void wait_counts_move_to_self(struct count *counts, const struct columns *columns, uint64_t ns);

/* How many culprits of a cell the exported series go by. Waiting for up to 1% of it is harmless. */
enum { KEPT_CULPRITS = 8, KEPT_CULPRITS_IF_HARMLESS = 1 };

/* For a tally that is about to be exported. */
void wait_counts_trim(struct tally *tally);
