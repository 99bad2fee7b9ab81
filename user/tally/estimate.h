/* Makes a reading of a whole row from those of its slices that were sampled. */
#pragma once

#include "count_maps.h"
#include "tally/reading.h"

/* One counter of a row that bpf/count_sample.bpf.h has filled. */
struct sampled_counter {
	const struct row_sample *sample;
	uint64_t ns;		 /* for which the owner had the CPU */
	struct reading weighted; /* the sums of the slices that were read, each times its weight */
	double own_rate;	 /* what it counts in a nanosecond of reading the counters */
};

/* Its enabled time is the row's, and its running time that of the slices which were read. */
struct reading estimate_reading(const struct sampled_counter *counter);
