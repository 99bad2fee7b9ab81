#include "plan/requested_metrics.h"

#include <errno.h>
#include <strings.h>

#include "base/text.h"
#include "metric/compile.h"

/* What the compiler's questions are about. */
struct inquiry {
	struct wishes *wishes;
	const struct metric_definition *root; /* its PMU is that of every operand */
};

static struct metric_definition asker(const struct inquiry *inquiry,
				      const struct metric_definition *from)
{
	return (struct metric_definition){ .origin = from->origin, .pmu = inquiry->root->pmu };
}

static const struct metric_definition *find_metric(void *context, const char *name,
						   const struct metric_definition *from)
{
	struct wishes *wishes = ((struct inquiry *)context)->wishes;
	const struct metric_definition *found = library_find(&wishes->library, name, from);
	int event = found && from->origin == METRIC_USER ? wishes_find_name(wishes, name) : -1;

	return event >= 0 && indexes_have(&wishes->listed, event) ? NULL : found;
}

static int check_event(void *context, const char *name, const struct metric_definition *from,
		       struct error *err)
{
	struct inquiry *inquiry = context;
	struct metric_definition who = asker(inquiry, from);
	int ret = wishes_operand(inquiry->wishes, name, &who, err);

	if (ret == -ENOENT) {
		/* Only the lookup of a list takes the time to find the nearest name. */
		struct event_list list = { 0 };

		resolve_list(inquiry->wishes->machine.resolver, name, &list, err);
		event_list_free(&list);
	}
	return ret < 0 ? ret : 0;
}

static int count_sources(void *context, const char *name, const struct metric_definition *from)
{
	struct inquiry *inquiry = context;
	struct metric_definition who = asker(inquiry, from);
	struct error unused;
	int index = wishes_operand(inquiry->wishes, name, &who, &unused);
	const struct event *event = index < 0 ? NULL : &inquiry->wishes->events.at[index].event;

	if (!event || event->unsupported)
		return 0;
	return event->kind == EVENT_UNCORE ? (int)event->encodings.len : 1;
}

static bool is_event(void *context, const char *name)
{
	struct inquiry *inquiry = context;
	struct metric_definition who = { .origin = METRIC_USER, .pmu = inquiry->root->pmu };
	struct error unused;

	return wishes_operand(inquiry->wishes, name, &who, &unused) >= 0;
}

static int literal(void *context, const char *name, double *value, struct error *err)
{
	return machine_literal(&((struct inquiry *)context)->wishes->machine, name, value, err);
}

static bool is_cpuid(void *context, const char *id)
{
	struct wishes *wishes = ((struct inquiry *)context)->wishes;

	return cpuid_matches(resolver_cpuid(wishes->machine.resolver), id);
}

static bool is_ungrouped(const struct machine *machine, enum metric_constraint constraint)
{
	return constraint == METRIC_NEVER_GROUPED ||
	       (constraint == METRIC_UNGROUPED_WITH_WATCHDOG && machine_has_watchdog(machine)) ||
	       (constraint == METRIC_UNGROUPED_WITH_SMT && machine_has_smt(machine));
}

bool wishes_have_metric(const struct wishes *wishes, const char *name)
{
	for (size_t i = 0; i < wishes->metrics.len; i++)
		if (strcasecmp(wishes->metrics.at[i].metric->name, name) == 0)
			return true;
	return false;
}

int wish_metric(struct wishes *wishes, const struct metric_definition *definition,
		struct error *err)
{
	struct inquiry inquiry = { wishes, definition };
	const struct metric_scope scope = { &inquiry,	   find_metric, is_event, check_event,
					    count_sources, literal,	is_cpuid };
	struct wished_metric *wished;
	struct metric *metric;
	int ret = metric_compile(&metric, definition, &scope, err);

	if (ret || wishes_have_metric(wishes, metric->name)) {
		metric_free(metric);
		return ret;
	}
	wished = vec_add(&wishes->metrics);
	wished->metric = metric;
	wished->ungrouped = is_ungrouped(&wishes->machine, definition->constraint);
	wished->events = xcalloc(metric->operands.len, sizeof(*wished->events));
	for (size_t i = 0; i < metric->operands.len && ret >= 0; i++) {
		/* The compiler has seen to the user's mistakes. */
		struct metric_definition who = { .origin = METRIC_CATALOG, .pmu = definition->pmu };

		ret = wished->events[i] = wishes_operand(wishes, metric->operands.at[i], &who, err);
	}
	return ret < 0 ? ret : 0;
}

static int wish_all(struct wishes *wishes, struct definitions *chosen, int ret, struct error *err)
{
	for (size_t i = 0; i < chosen->len && !ret; i++)
		ret = wish_metric(wishes, chosen->at[i], err);
	vec_free(chosen);
	return ret;
}

int wish_metric_list(struct wishes *wishes, const char *text, struct error *err)
{
	char *copy = xstrdup(text), *rest = copy;
	struct definitions chosen = { 0 };
	int ret = 0;

	while (rest && !ret) {
		const char *name = text_trim(strsep(&rest, ","));

		if (*name)
			ret = library_select(&wishes->library, name, &chosen, err);
	}
	free(copy);
	if (!ret && !chosen.len)
		ret = error_usage(err, "-M names no metric; 'cgperf list metrics' shows them");
	return wish_all(wishes, &chosen, ret, err);
}

int wish_requested_metrics(struct wishes *wishes, const struct plan_request *request,
			   struct error *err)
{
	size_t shown = plan_request_names_metrics(request) ? request->definitions.len
							   : wishes->library.user.definitions.len;
	struct definitions chosen = { 0 };
	int ret = 0;

	for (size_t i = 0; i < request->metrics.len && !ret; i++)
		ret = wish_metric_list(wishes, request->metrics.at[i], err);
	if (!ret && request->topdown_level)
		ret = library_select_topdown(&wishes->library, request->topdown_level, &chosen,
					     err);
	for (size_t i = 0; i < shown; i++)
		vec_push(&chosen, &wishes->library.user.definitions.at[i]);
	return wish_all(wishes, &chosen, ret, err);
}
