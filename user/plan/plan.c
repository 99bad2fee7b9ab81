#include "plan/plan.h"

#include "plan/emit.h"
#include "plan/explain.h"
#include "plan/implied.h"
#include "plan/requested_metrics.h"

#define DEFAULT_SOFTWARE "cpu-clock,context-switches,cpu-migrations,page-faults"
/* Both have fixed counters on Intel, so the default leaves nearly all the others free. */
#define DEFAULT_HARDWARE "cycles,instructions"

struct builder {
	struct wishes wishes;
	struct trials trials;
	struct schedule schedule;
};

bool plan_request_names_metrics(const struct plan_request *request)
{
	return request->metrics.len || request->definitions.len || request->topdown_level;
}

bool plan_request_wants_defaults(const struct plan_request *request)
{
	return request->with_defaults || (!request->events.len && !request->metric_files.len &&
					  !plan_request_names_metrics(request));
}

static int wish_request(struct wishes *wishes, const struct plan_request *request,
			struct error *err)
{
	int ret = 0;

	if (plan_request_wants_defaults(request))
		ret = wishes_list(wishes,
				  resolver_pmus(wishes->machine.resolver)->core_count
					  ? DEFAULT_SOFTWARE "," DEFAULT_HARDWARE
					  : DEFAULT_SOFTWARE,
				  err);
	for (size_t i = 0; i < request->events.len && !ret; i++)
		ret = wishes_list(wishes, request->events.at[i], err);
	wishes_find_leaders(wishes);
	wish_pairs(wishes);
	return ret ?: wish_requested_metrics(wishes, request, err);
}

static bool all_supported(const struct wishes *wishes, size_t listed, size_t metrics)
{
	for (size_t i = listed; i < wishes->listed.len; i++)
		if (wishes->events.at[wishes->listed.at[i]].event.unsupported)
			return false;
	for (size_t i = metrics; i < wishes->metrics.len; i++)
		if (wishes_obstacle(wishes, &wishes->metrics.at[i]) >= 0)
			return false;
	return true;
}

static void wish_optional(struct builder *builder, const struct strings *names, size_t turns,
			  int (*wish)(struct wishes *, const char *, struct error *))
{
	struct wishes *wishes = &builder->wishes;
	struct error unused;

	for (size_t i = 0; i < names->len; i++) {
		size_t listed = wishes->listed.len, metrics = wishes->metrics.len;
		bool wanted = !wish(wishes, names->at[i], &unused) &&
			      all_supported(wishes, listed, metrics);

		wishes_find_leaders(wishes);
		if (!wanted ||
		    schedule_make(&builder->schedule, wishes, &builder->trials, &unused) ||
		    !all_supported(wishes, listed, metrics) ||
		    schedule_turns(&builder->schedule) > turns)
			wishes_truncate(wishes, listed, metrics);
	}
}

static int build(struct builder *builder, struct plan *plan, const struct plan_request *request,
		 struct error *err)
{
	struct wishes *wishes = &builder->wishes;
	int ret = wish_request(wishes, request, err);

	if (!ret && request->optional_events.len + request->optional_metrics.len) {
		size_t turns;

		ret = schedule_make(&builder->schedule, wishes, &builder->trials, err);
		turns = schedule_turns(&builder->schedule);
		wish_optional(builder, &request->optional_events, turns, wishes_list);
		wish_optional(builder, &request->optional_metrics, turns, wish_metric_list);
	}
	ret = ret ?: wish_implied_metrics(wishes, err);
	ret = ret ?: schedule_make(&builder->schedule, wishes, &builder->trials, err);
	ret = ret ?: plan_emit(plan, wishes, &builder->schedule, err);
	if (!ret)
		plan_explain(plan, wishes, &builder->schedule);
	return ret;
}

int plan_build(struct plan *plan, const struct plan_request *request,
	       const struct plan_target *target, struct error *err)
{
	struct builder builder = { .trials.target = target };
	int ret;

	*plan = (struct plan){ 0 };
	ret = wishes_open(&builder.wishes, request, target, err);
	ret = ret ?: build(&builder, plan, request, err);
	schedule_free(&builder.schedule);
	trials_free(&builder.trials);
	wishes_close(&builder.wishes);
	return ret;
}

void plan_free(struct plan *plan)
{
	columns_free(&plan->columns);
	vec_each(group, &plan->groups) {
		free(group->pmu);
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
