#include "profile/sampler_request.h"

const struct plan_counter *sampler_counter_on(const struct plan *plan, int cpu)
{
	vec_each(group, &plan->groups)
		vec_each(counter, &group->counters)
			if (counter->column == 0 && (cpu < 0 || cpuset_has(&group->cpus, cpu)))
				return counter;
	return NULL;
}

bool sampler_is_tracepoint(const struct plan *plan)
{
	const struct plan_counter *counter = sampler_counter_on(plan, -1);

	return counter && counter->attr.type == PERF_TYPE_TRACEPOINT;
}
