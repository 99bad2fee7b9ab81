/*
 * The bytes that each cgroup read and wrote. Pages are written back long after their cgroup ran, so
 * activity is no guide to whose file must be read. The parent's file is.
 */
#pragma once

#include "counting/file_state.h"

/* Start with only stacks.sysfs. */
struct io_counts {
	struct disk_stacks stacks;
	uint64_t removal_ns;	    /* when v1 last lost a cgroup */
	uint64_t uncounted_sectors; /* of the disks that v1 does not count */
	bool counting;		    /* v1 counts any */
};

/* Adds one sample to every state. */
void io_counts_sample(struct io_counts *io, const struct file_states *states);
