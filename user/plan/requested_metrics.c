#include "plan/requested_metrics.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "metric/compile.h"

/* What the compiler's questions are about. */
struct lookup {
	struct requested *asked;
	const struct metric_definition *root; /* its PMU is that of every operand */
	bool used_latency;
	bool one_socket; /* literals such as #num_packages describe one socket, not the machine */
};

static struct metric_definition operand_owner(const struct lookup *lookup,
					      const struct metric_definition *from)
{
	return (struct metric_definition){ .origin = from->origin, .pmu = lookup->root->pmu };
}

static const struct metric_definition *find_metric(void *context, const char *name,
						   const struct metric_definition *from)
{
	struct requested *asked = ((struct lookup *)context)->asked;
	const struct metric_definition *found = library_find(&asked->library, name, from);
	int event = found && from->origin == METRIC_USER ? requested_find_name(asked, name) : -1;

	return event >= 0 && indexes_have(&asked->listed, event) ? NULL : found;
}

static int check_event(void *context, const char *name, const struct metric_definition *from,
		       struct error *err)
{
	struct lookup *lookup = context;
	struct metric_definition who = operand_owner(lookup, from);
	int ret = requested_operand(lookup->asked, name, &who, err);

	if (ret == -ENOENT) {
		/* Only the lookup of a list takes the time to find the nearest name. */
		struct event_list list = { 0 };

		resolve_list(lookup->asked->machine.resolver, name, &list, err);
		event_list_free(&list);
	}
	return ret < 0 ? ret : 0;
}

/* NULL if there is none. It lasts until the next event is added. */
static const struct event *find_event(struct lookup *lookup, const char *name,
				      const struct metric_definition *from)
{
	struct metric_definition who = operand_owner(lookup, from);
	struct error unused;
	int index = requested_operand(lookup->asked, name, &who, &unused);

	return index < 0 ? NULL : &lookup->asked->events.at[index].event;
}

static int count_sources(void *context, const char *name, const struct metric_definition *from)
{
	const struct requested *asked = ((struct lookup *)context)->asked;
	const struct event *event = find_event(context, name, from);

	if (!event || event->unsupported)
		return 0;
	/* Any host has a cgroup's figures, so of a collector it is asked whether it kept them
	 * all along. */
	if (event->kind == EVENT_CGROUP_FILE && asked->columns)
		return (asked->recorded_stats & STAT_BIT(event->stat)) != 0;
	return event->kind == EVENT_UNCORE ? (int)event->encodings.len : 1;
}

/* An uncore row is one socket. */
static double count_summed(void *context, const char *name, const struct metric_definition *from)
{
	struct lookup *lookup = context;
	const struct event *event = find_event(lookup, name, from);
	double counters = 0;

	if (!event || event->unsupported)
		return 0;
	if (event->kind != EVENT_UNCORE)
		return NAN;
	for (size_t i = 0; i < event->encodings.len; i++)
		counters += cpuset_count(&event->encodings.at[i].pmu->cpus);
	return counters / machine_sockets(&lookup->asked->machine);
}

static double mean_latency(void *context, const char *name, const struct metric_definition *from)
{
	struct lookup *lookup = context;
	const struct event *event = find_event(lookup, name, from);
	double mean = event ? event->mean_latency : 0;

	lookup->used_latency |= mean > 0;
	return mean;
}

static bool is_event(void *context, const char *name)
{
	struct lookup *lookup = context;
	struct metric_definition who = { .origin = METRIC_USER, .pmu = lookup->root->pmu };
	struct error unused;

	return requested_operand(lookup->asked, name, &who, &unused) >= 0;
}

static int literal(void *context, const char *name, double *value, struct error *err)
{
	struct lookup *lookup = context;

	return machine_literal(&lookup->asked->machine, name, lookup->one_socket, value, err);
}

static bool is_cpuid(void *context, const char *id)
{
	struct requested *asked = ((struct lookup *)context)->asked;

	return cpuid_matches(resolver_cpuid(asked->machine.resolver), id);
}

static bool is_ungrouped(const struct machine *machine, enum metric_constraint constraint)
{
	return constraint == METRIC_NEVER_GROUPED ||
	       (constraint == METRIC_UNGROUPED_WITH_WATCHDOG && machine_has_watchdog(machine)) ||
	       (constraint == METRIC_UNGROUPED_WITH_SMT && machine_has_smt(machine));
}

bool requested_has_metric(const struct requested *asked, const char *name)
{
	for (size_t i = 0; i < asked->metrics.len; i++)
		if (strcasecmp(asked->metrics.at[i].metric->name, name) == 0)
			return true;
	return false;
}

static int compile_and_add(struct lookup *lookup, struct error *err)
{
	const struct metric_scope scope = { lookup,	  find_metric,	 is_event,
					    check_event,  count_sources, count_summed,
					    mean_latency, literal,	 is_cpuid };
	const struct metric_definition *definition = lookup->root;
	struct requested *asked = lookup->asked;
	struct requested_metric *entry;
	struct metric *metric;
	int ret = metric_compile(&metric, definition, &scope, err);

	if (ret || requested_has_metric(asked, metric->name)) {
		metric_free(metric);
		return ret;
	}
	entry = vec_add(&asked->metrics);
	entry->metric = metric;
	entry->ungrouped = is_ungrouped(&asked->machine, definition->constraint);
	entry->uses_mean_latency = lookup->used_latency;
	entry->events = xcalloc(metric->operands.len, sizeof(*entry->events));
	for (size_t i = 0; i < metric->operands.len && ret >= 0; i++) {
		/* The compiler has already refused the user's unknown names. */
		struct metric_definition who = { .origin = METRIC_CATALOG, .pmu = definition->pmu };

		ret = entry->events[i] =
			requested_operand(asked, metric->operands.at[i], &who, err);
	}
	return ret < 0 ? ret : 0;
}

static bool uses_uncore(const struct requested *asked, const struct requested_metric *entry)
{
	for (size_t i = 0; i < entry->metric->value_operands; i++)
		if (asked->events.at[entry->events[i]].event.kind == EVENT_UNCORE)
			return true;
	return false;
}

int add_metric(struct requested *asked, const struct metric_definition *definition,
	       struct error *err)
{
	struct lookup lookup = { .asked = asked, .root = definition };
	size_t before = asked->metrics.len;
	int ret = compile_and_add(&lookup, err);

	if (ret || asked->metrics.len == before || !definition->from_json ||
	    !uses_uncore(asked, &asked->metrics.at[before]))
		return ret;
	/* Vendors divide by #num_packages, for perf's sum of all sockets. Our rows are one socket.
	 */
	requested_truncate(asked, asked->listed.len, before);
	lookup.one_socket = true;
	return compile_and_add(&lookup, err);
}

/* Adds the metric as not supported. Its one operand is an event that holds the reason. */
static int add_unsupported(struct requested *asked, const struct metric_definition *definition,
			   struct error *err)
{
	struct event event = { .name = xstrdup(definition->name), .unit = xstrdup(""), .scale = 1 };
	struct metric_definition empty = *definition;
	size_t before = asked->metrics.len;
	int ret;

	event.unsupported = xstrndup(err->text, strcspn(err->text, "\n"));
	empty.formula = "duration_time";
	empty.threshold = NULL;
	ret = add_metric(asked, &empty, err);
	if (!ret && asked->metrics.len > before)
		asked->metrics.at[before].events[0] = requested_append(asked, &event);
	event_free(&event);
	return ret;
}

/* One bad formula in a vendor's file does not stop the others, unless none is left. */
static int add_all(struct requested *asked, struct definitions *chosen, int ret, struct error *err)
{
	size_t failures = 0;

	for (size_t i = 0; i < chosen->len && !ret; i++) {
		size_t before = asked->metrics.len;

		ret = add_metric(asked, chosen->at[i], err);
		if (!ret || !err->usage || !chosen->at[i]->from_json || ++failures == chosen->len)
			continue;
		requested_truncate(asked, asked->listed.len, before);
		ret = add_unsupported(asked, chosen->at[i], err);
	}
	vec_free(chosen);
	return ret;
}

int add_metric_list(struct requested *asked, const char *text, struct error *err)
{
	char *copy = xstrdup(text), *rest = copy;
	struct definitions chosen = { 0 };
	int ret = 0;

	while (rest && !ret) {
		const char *name = text_trim(strsep(&rest, ","));

		if (*name)
			ret = library_select(&asked->library, name, &chosen, err);
	}
	free(copy);
	if (!ret && !chosen.len)
		ret = error_usage(err, "-M names no metric; 'cgperf list metrics' shows them");
	return add_all(asked, &chosen, ret, err);
}

int add_requested_metrics(struct requested *asked, const struct plan_request *request,
			  struct error *err)
{
	size_t shown = plan_request_names_metrics(request) ? request->definitions.len
							   : asked->library.user.definitions.len;
	struct definitions chosen = { 0 };
	int ret = 0;

	for (size_t i = 0; i < request->metrics.len && !ret; i++)
		ret = add_metric_list(asked, request->metrics.at[i], err);
	if (!ret && request->topdown_level)
		ret = library_select_topdown(&asked->library, request->topdown_level, &chosen, err);
	for (size_t i = 0; i < shown; i++)
		vec_push(&chosen, &asked->library.user.definitions.at[i]);
	return add_all(asked, &chosen, ret, err);
}
