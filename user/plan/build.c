/* Plans counters for a request: looks up its names, packs its events and emits the groups. */
#include "plan/emit.h"
#include "plan/explain.h"
#include "plan/implied.h"
#include "plan/optional.h"
#include "plan/requested_metrics.h"

#define DEFAULT_SOFTWARE "cpu-clock,context-switches,cpu-migrations,page-faults"
/* Both have fixed counters on Intel, so the default leaves nearly all the others free. */
#define DEFAULT_HARDWARE "cycles,instructions"

struct builder {
	struct requested asked;
	struct trials trials;
	struct schedule schedule;
};

static int add_request(struct requested *asked, const struct plan_request *request,
		       struct error *err)
{
	int ret = 0;

	if (plan_request_wants_defaults(request))
		ret = requested_add_list(asked,
					 resolver_pmus(asked->machine.resolver)->core_count
						 ? DEFAULT_SOFTWARE "," DEFAULT_HARDWARE
						 : DEFAULT_SOFTWARE,
					 err);
	for (size_t i = 0; i < request->events.len && !ret; i++)
		ret = requested_add_list(asked, request->events.at[i], err);
	requested_find_leaders(asked);
	add_ipc_groups(asked);
	return ret ?: add_requested_metrics(asked, request, err);
}

static bool all_supported(const struct requested *asked, size_t listed, size_t metrics)
{
	for (size_t i = listed; i < asked->listed.len; i++)
		if (asked->events.at[asked->listed.at[i]].event.unsupported)
			return false;
	for (size_t i = metrics; i < asked->metrics.len; i++)
		if (first_unsupported(asked, &asked->metrics.at[i]) >= 0)
			return false;
	return true;
}

static void add_optional(struct builder *builder, const struct strings *names, size_t turns,
			 int (*add)(struct requested *, const char *, struct error *))
{
	struct requested *asked = &builder->asked;
	struct error unused;

	for (size_t i = 0; i < names->len; i++) {
		size_t listed = asked->listed.len, metrics = asked->metrics.len;
		bool wanted =
			!add(asked, names->at[i], &unused) && all_supported(asked, listed, metrics);

		requested_find_leaders(asked);
		if (!wanted ||
		    schedule_make(&builder->schedule, asked, &builder->trials, &unused) ||
		    !all_supported(asked, listed, metrics) ||
		    schedule_turns(&builder->schedule) > turns)
			requested_truncate(asked, listed, metrics);
	}
}

static int build(struct builder *builder, struct plan *plan, const struct plan_request *request,
		 struct error *err)
{
	struct requested *asked = &builder->asked;
	int ret = add_request(asked, request, err);
	struct optional_range optional = { asked->listed.len, asked->metrics.len, 0 };

	if (!ret && request->optional_events.len + request->optional_metrics.len) {
		size_t turns;

		ret = schedule_make(&builder->schedule, asked, &builder->trials, err);
		turns = schedule_turns(&builder->schedule);
		add_optional(builder, &request->optional_events, turns, requested_add_list);
		add_optional(builder, &request->optional_metrics, turns, add_metric_list);
	}
	optional.end_metric = asked->metrics.len;
	ret = ret ?: add_implied_metrics(asked, err);
	ret = ret ?: schedule_make(&builder->schedule, asked, &builder->trials, err);
	ret = ret ?: plan_emit(plan, asked, &builder->schedule, err);
	if (ret)
		return ret;
	plan_explain(plan, asked, &builder->schedule);
	plan_mark_optional(plan, asked, optional);
	return 0;
}

int plan_build(struct plan *plan, const struct plan_request *request,
	       const struct plan_target *target, struct error *err)
{
	struct builder builder = { .trials.target = target };
	int ret;

	*plan = (struct plan){ 0 };
	ret = requested_open(&builder.asked, request, target, err);
	ret = ret ?: build(&builder, plan, request, err);
	schedule_free(&builder.schedule);
	trials_free(&builder.trials);
	requested_close(&builder.asked);
	return ret;
}
