/*
 * The waits of a tally's cells as bytes. docs/queries.md describes the encoding. The cpu-wait
 * columns follow from the causes, so they are not sent.
 */
#pragma once

#include "count/tally.h"
#include "history/wire.h"

/* Appends whole frames, and none if no cell has waits. */
void put_wait_frames(struct bytes *out, const struct tally *tally);

/* Adds one frame's waits to the cells and their columns. `cpus` may be NULL for all. */
void get_wait_frame(struct reader *in, const struct cgroup_tree *tree, const struct cpuset *cpus,
		    struct tally *tally);
