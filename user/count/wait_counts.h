/* Puts a snapshot's waits into a tally: into its cells' causes, and into the cpu-wait columns. */
#pragma once

#include "count/source.h"

void wait_counts_add(struct tally *tally, const struct snapshot *snapshot,
		     struct cgroup_tree *tree);
