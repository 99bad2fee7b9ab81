#include "metric/library.h"

#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "metric/builtin.h"

static bool is_in_group(const struct metric_definition *definition, const char *group)
{
	for (const char *at = definition->groups ?: ""; *at;) {
		size_t len;

		at += strspn(at, "; ");
		len = strcspn(at, ";");
		if (len && len == strlen(group) && strncasecmp(at, group, len) == 0)
			return true;
		at += len;
	}
	return false;
}

static bool is_hybrid(const struct library *library)
{
	return resolver_pmus(library->resolver)->core_count > 1;
}

/* Only a hybrid CPU tells metrics apart by PMU. */
static const char *core_pmu(const struct library *library, const char *name)
{
	const struct pmu *pmu = name ? pmus_find(resolver_pmus(library->resolver), name) : NULL;

	return pmu && pmu->kind == PMU_CORE && is_hybrid(library) ? pmu->name : NULL;
}

/* A hybrid model may be sold with only its P-cores. */
static bool is_for_absent_cores(const struct library *library, const char *pmu)
{
	return pmu && !core_pmu(library, pmu) &&
	       (strcmp(pmu, "cpu_atom") == 0 || strcmp(pmu, "cpu_lowpower") == 0);
}

static void add_catalog_metric(struct library *library, const struct catalog_metric *metric)
{
	if (is_for_absent_cores(library, metric->pmu))
		return;
	vec_push(&library->vendor,
		 (struct metric_definition){ .name = metric->name,
					     .formula = metric->expression,
					     .scale_unit = metric->scale_unit,
					     .threshold = metric->threshold,
					     .groups = metric->groups,
					     .description = metric->description,
					     .pmu = core_pmu(library, metric->pmu),
					     .from_json = true,
					     .constraint = metric_constraint_of(metric->constraint),
					     .origin = METRIC_CATALOG });
}

/* AMD calls its levels PipelineL1 and PipelineL2. */
static bool is_member(const struct metric_definition *definition, const char *group)
{
	char other[32];

	if (is_in_group(definition, group))
		return true;
	if (strncasecmp(group, "TopdownL", strlen("TopdownL")) != 0)
		return false;
	snprintf(other, sizeof(other), "PipelineL%.8s", group + strlen("TopdownL"));
	return is_in_group(definition, other);
}

static bool is_member_for_all_cores(const struct metric_definition *definition, const char *group)
{
	return !definition->pmu && is_member(definition, group);
}

static bool vendor_has(struct library *library, const char *group)
{
	vec_each(definition, &library->vendor)
		if (is_member(definition, group))
			return true;
	return false;
}

static void add_built_in(struct library *library, const struct metric_definition *table)
{
	for (; table->name; table++) {
		struct metric_definition definition = *table;

		definition.pmu = core_pmu(library, definition.pmu);
		vec_push(&library->vendor, definition);
	}
}

static void add_perf_defaults(struct library *library)
{
	for (const struct metric_definition *at = builtin_perf_defaults(); at->name; at++) {
		bool taken = false;

		vec_each(definition, &library->vendor)
			taken |= strcasecmp(definition->name, at->name) == 0;
		if (!taken)
			vec_push(&library->vendor, *at);
	}
}

static int load_vendor(struct library *library, struct error *err)
{
	const struct pmus *pmus = resolver_pmus(library->resolver);
	const struct catalog_metrics *metrics;
	int ret;

	if (library->has_vendor)
		return 0;
	ret = catalog_metrics(resolver_catalog(library->resolver), &metrics, err);
	if (ret)
		return ret;
	vec_each(metric, metrics)
		add_catalog_metric(library, metric);
	/* The catalogue has a level 1 for each kind of core; ours is the sum over all of them. */
	if (is_hybrid(library) || !vendor_has(library, "TopdownL1"))
		add_built_in(library,
			     builtin_topdown_level1(resolver_cpuid(library->resolver), pmus));
	if (!vendor_has(library, "TopdownL2"))
		add_built_in(library, builtin_topdown_level2(pmus));
	add_perf_defaults(library);
	library->has_vendor = true;
	return 0;
}

static const struct metric_definition *find_common(struct library *library, const char *name,
						   bool with_user)
{
	vec_each(definition, &library->user.definitions)
		if (with_user && strcasecmp(definition->name, name) == 0)
			return definition;
	for (const struct metric_definition *at = builtin_general(); at->name; at++)
		if (strcasecmp(at->name, name) == 0)
			return at;
	return NULL;
}

static bool same_pmu(const char *a, const char *b)
{
	return strcasecmp(a ?: "", b ?: "") == 0;
}

/* A metric for the same kind of core comes before one for all. */
static const struct metric_definition *find_vendor(struct library *library, const char *name,
						   const struct metric_definition *from)
{
	const struct metric_definition *found = NULL;

	vec_each(definition, &library->vendor) {
		if ((from->origin != METRIC_USER && definition->origin != from->origin) ||
		    strcasecmp(definition->name, name) != 0)
			continue;
		if (same_pmu(definition->pmu, from->pmu))
			return definition;
		if (!found && (!definition->pmu || from->origin == METRIC_CATALOG))
			found = definition;
	}
	return found;
}

const struct metric_definition *library_find(struct library *library, const char *name,
					     const struct metric_definition *from)
{
	const struct metric_definition *found = NULL;
	struct error unused;

	/* Neither a vendor's formulas nor ours change their meaning with what the user defines. */
	if (from->origin != METRIC_CATALOG)
		found = find_common(library, name, from->origin == METRIC_USER);
	/* A damaged catalogue is reported next, when the name is looked up as an event. */
	if (!found && from->origin == METRIC_USER)
		load_vendor(library, &unused);
	return found ?: find_vendor(library, name, from);
}

/* "name", or on a hybrid CPU "cpu_core/name/" as it is shown. */
static bool is_named(const struct metric_definition *definition, const char *name)
{
	char qualified[256];

	if (strcasecmp(definition->name, name) == 0)
		return true;
	if (!definition->pmu)
		return false;
	snprintf(qualified, sizeof(qualified), "%s/%s/", definition->pmu, definition->name);
	return strcasecmp(qualified, name) == 0;
}

static bool is_any(const struct metric_definition *definition, const char *unused)
{
	(void)unused;
	return definition != NULL;
}

typedef bool match_fn(const struct metric_definition *definition, const char *name);

static void offer(struct definitions *chosen, size_t start,
		  const struct metric_definition *definition)
{
	for (size_t i = start; i < chosen->len; i++)
		if (strcasecmp(chosen->at[i]->name, definition->name) == 0 &&
		    same_pmu(chosen->at[i]->pmu, definition->pmu))
			return;
	vec_push(chosen, definition);
}

/* Returns whether it found any. */
static bool collect(struct library *library, match_fn *matches, const char *name, bool with_vendor,
		    struct definitions *chosen)
{
	size_t start = chosen->len;

	vec_each(definition, &library->user.definitions)
		if (matches(definition, name))
			vec_push(chosen, definition);
	for (const struct metric_definition *at = builtin_general(); at->name; at++)
		if (matches(at, name))
			offer(chosen, start, at);
	vec_each(definition, &library->vendor)
		if (with_vendor && matches(definition, name))
			offer(chosen, start, definition);
	return chosen->len > start;
}

static bool is_event(struct library *library, const char *name)
{
	struct event event = { 0 };
	struct error unused;
	int ret = resolve_event(library->resolver, name, NULL, &event, &unused);

	event_free(&event);
	return !ret;
}

static int refuse_unknown(struct library *library, const char *name, struct error *err)
{
	const char *advice = catalog_advice(resolver_catalog(library->resolver));
	struct nearest nearest = { .typed = name };
	struct definitions all = { 0 };
	struct strings groups = { 0 };
	int ret;

	collect(library, is_any, NULL, true, &all);
	vec_each(definition, &all) {
		char *rest = vec_push(&groups, xstrdup((*definition)->groups ?: ""));

		nearest_offer(&nearest, (*definition)->name);
		for (char *group; (group = strsep(&rest, ";"));)
			if (*group)
				nearest_offer(&nearest, group);
	}
	ret = error_usage(err, "unknown metric or group '%.80s'; %s%s%s", name,
			  nearest_hint(&nearest, "", "'cgperf list metrics' has them all.").text,
			  advice ? " Note that " : "", advice ?: "");
	strings_free(&groups);
	vec_free(&all);
	return ret;
}

int library_select(struct library *library, const char *name, struct definitions *chosen,
		   struct error *err)
{
	int ret;

	if (collect(library, is_named, name, false, chosen))
		return 0;
	ret = load_vendor(library, err);
	if (ret || collect(library, is_named, name, true, chosen) ||
	    collect(library, is_member, name, true, chosen))
		return ret;
	if (is_event(library, name))
		return error_usage(err, "'%.80s' is an event, not a metric; ask for it with -e",
				   name);
	return refuse_unknown(library, name, err);
}

int library_select_topdown(struct library *library, int level, struct definitions *chosen,
			   struct error *err)
{
	int ret = load_vendor(library, err);

	for (int at = 1; at <= level && !ret; at++) {
		const char *advice = catalog_advice(resolver_catalog(library->resolver));
		char group[32];

		snprintf(group, sizeof(group), "TopdownL%d", at);
		/* A hybrid CPU's level 1 for each kind of core is left to -M TopdownL1. */
		if (!collect(library, at == 1 ? is_member_for_all_cores : is_member, group, true,
			     chosen))
			ret = error_usage(err, "top-down goes no deeper than level %d here%s%s",
					  at - 1, advice ? ": " : "", advice ?: "");
	}
	return ret;
}

int library_select_all(struct library *library, struct definitions *chosen, struct error *err)
{
	int ret = load_vendor(library, err);

	if (!ret)
		collect(library, is_any, NULL, true, chosen);
	return ret;
}

int library_open(struct library *library, struct resolver *resolver,
		 const struct strings *definitions, const struct strings *files, struct error *err)
{
	size_t kept = 0;
	int ret = 0;

	*library = (struct library){ .resolver = resolver };
	for (size_t i = 0; i < definitions->len && !ret; i++)
		ret = user_metrics_define(&library->user, definitions->at[i], err);
	for (size_t i = 0; i < files->len && !ret; i++)
		ret = user_metrics_load(&library->user, files->at[i], err);
	vec_each(definition, &library->user.definitions) {
		if (is_for_absent_cores(library, definition->pmu))
			continue;
		definition->pmu = core_pmu(library, definition->pmu);
		library->user.definitions.at[kept++] = *definition;
	}
	library->user.definitions.len = kept;
	return ret;
}

void library_free(struct library *library)
{
	user_metrics_free(&library->user);
	vec_free(&library->vendor);
}
