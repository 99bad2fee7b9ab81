/* Puts a snapshot's waits into a tally's cells. */
#pragma once

#include "tally/source.h"

void wait_counts_add(struct tally *tally, const struct snapshot *snapshot,
		     struct cgroup_tree *tree);

/*
 * How many culprits of a cell the exported series go by, for each reason. Losing up to 1% of the
 * time is harmless.
 */
enum { KEPT_CULPRITS = 8, KEPT_CULPRITS_IF_HARMLESS = 1 };

/* For a tally that is about to be exported. */
void wait_counts_trim(struct tally *tally);
