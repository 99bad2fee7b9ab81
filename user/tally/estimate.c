#include "tally/estimate.h"

#include <math.h>

/* Any more than is usual was a virtual CPU standing still, as it may in the rest of a slice too. */
static double time_of_reading(const struct sampled_counter *counter)
{
	return fmin((double)counter->weighted.enabled - (double)counter->sample->weighted_net_ns,
		    2 * (double)counter->sample->weighted_cost_ns);
}

/*
 * Only the slices that were read have a reading in them, which may take longer than the slice's own
 * work. A counter stands still for that time if a hypervisor traps the read, and runs if not. So
 * the rate is taken without the reading's time, and without what the reading counted.
 */
struct reading estimate_reading(const struct sampled_counter *counter)
{
	const struct row_sample *sample = counter->sample;
	const struct reading *weighted = &counter->weighted;
	double reading_ns = time_of_reading(counter);
	double share, rate, whole, running;

	if (!weighted->running || !weighted->enabled || !sample->weighted_net_ns || counter->ns < 2)
		return (struct reading){ .enabled = counter->ns };
	share = fmin((double)weighted->running / (double)weighted->enabled, 1);
	rate = ((double)weighted->value / share - counter->own_rate * reading_ns) /
	       ((double)weighted->enabled - reading_ns);
	whole = fmax(rate, 0) * (double)sample->net_ns +
		counter->own_rate * fmax((double)counter->ns - (double)sample->net_ns, 0);
	/* An estimate is never exact, even if chance chose every slice. */
	running = fmin(ceil((double)sample->read_ns * share), (double)counter->ns - 1);
	return (struct reading){ (uint64_t)round(whole * running / (double)counter->ns),
				 counter->ns, (uint64_t)running };
}
