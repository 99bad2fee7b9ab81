#include "plan/plan.h"

bool plan_request_names_metrics(const struct plan_request *request)
{
	return request->metrics.len || request->definitions.len || request->topdown_level;
}

bool plan_request_wants_defaults(const struct plan_request *request)
{
	return request->with_defaults || (!request->events.len && !request->metric_files.len &&
					  !plan_request_names_metrics(request));
}

void plan_free(struct plan *plan)
{
	columns_free(&plan->columns);
	vec_each(group, &plan->groups) {
		free(group->pmu);
		free(group->grows_with);
		free(group->reason);
		vec_free(&group->counters);
	}
	vec_free(&plan->groups);
	vec_each(metric, &plan->metrics) {
		metric_free(metric->metric);
		free(metric->columns);
		vec_free(&metric->groups);
	}
	vec_free(&plan->metrics);
	strings_free(&plan->warnings);
	strings_free(&plan->notes);
}

void plan_request_free(struct plan_request *request)
{
	strings_free(&request->events);
	strings_free(&request->metrics);
	strings_free(&request->definitions);
	strings_free(&request->metric_files);
	strings_free(&request->optional_events);
	strings_free(&request->optional_metrics);
}
