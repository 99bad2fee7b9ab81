#include "tally/aggregate.h"

const char *status_name(enum status status)
{
	static const char *const names[] = {
		[STATUS_OK] = "ok",
		[STATUS_SCALED] = "scaled",
		[STATUS_PARTIAL] = "partial",
		[STATUS_NOT_COUNTED] = "not-counted",
		[STATUS_NOT_SUPPORTED] = "not-supported",
	};

	return names[status];
}

enum status aggregate_status(const struct aggregate *aggregate)
{
	const struct count *count = &aggregate->count;

	if (!aggregate->cpus)
		return aggregate->failed ? STATUS_NOT_COUNTED : STATUS_NOT_SUPPORTED;
	if (count->enabled && !count->running)
		return STATUS_NOT_COUNTED;
	if (aggregate->failed || count->uncounted > count->enabled / NEGLIGIBLE_ONE_IN ||
	    count_is_doubtful(count))
		return STATUS_PARTIAL;
	return count->running < count->enabled ? STATUS_SCALED : STATUS_OK;
}

double count_coverage(const struct count *count)
{
	return count->running < count->enabled ? (double)count->running / (double)count->enabled
					       : 1;
}
