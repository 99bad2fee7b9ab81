#include "formula.h"

#include <math.h>
#include <strings.h>

#include "base/text.h"

static const struct metric_definition *find_metric(void *context, const char *name,
						   const struct metric_definition *from)
{
	(void)from;
	for (const struct metric_definition *other = context; other && other->name; other++)
		if (strcasecmp(other->name, name) == 0)
			return other;
	return NULL;
}

static bool is_event(void *context, const char *name)
{
	(void)context;
	return strcmp(name, "page-faults") == 0 || strcmp(name, "msr/tsc/") == 0;
}

static int count_sources(void *context, const char *name, const struct metric_definition *from)
{
	(void)context;
	(void)from;
	return text_after(name, "unknown") ? 0 : 5;
}

static double count_summed(void *context, const char *name, const struct metric_definition *from)
{
	return count_sources(context, name, from);
}

static int check_event(void *context, const char *name, const struct metric_definition *from,
		       struct error *err)
{
	return count_sources(context, name, from) ? 0 : error_usage(err, "no such event");
}

static double mean_latency(void *context, const char *name, const struct metric_definition *from)
{
	(void)context;
	(void)name;
	(void)from;
	return 0;
}

static int literal(void *context, const char *name, double *value, struct error *err)
{
	(void)context;
	*value = strcasecmp(name, "smt_on") == 0 ? 1 : 4;
	return text_after(name, "unknown") ? error_usage(err, "no such literal") : 0;
}

static bool is_cpuid(void *context, const char *id)
{
	(void)context;
	return strcmp(id, "0x410fd493") == 0;
}

int formula_compile(struct metric **metric, const struct metric_definition *definition,
		    const struct metric_definition *others, struct error *err)
{
	const struct metric_scope scope = { .context = (void *)others,
					    .find_metric = find_metric,
					    .is_event = is_event,
					    .check_event = check_event,
					    .count_sources = count_sources,
					    .count_summed = count_summed,
					    .mean_latency = mean_latency,
					    .literal = literal,
					    .is_cpuid = is_cpuid };

	return metric_compile(metric, definition, &scope, err);
}

struct metric_result formula_result(const struct metric *metric)
{
	double *counts = xcalloc(metric->operands.len, sizeof(*counts));
	struct metric_result result;

	for (size_t i = 0; i < metric->operands.len; i++) {
		const char *name = metric->operands.at[i];

		counts[i] = strcmp(name, "FOO") == 0 ? 1 : strcmp(name, "BAR") == 0 ? 2 : 3;
		if (strcmp(name, "LOST") == 0)
			counts[i] = NAN;
	}
	result = metric_evaluate(metric, counts);
	free(counts);
	return result;
}

int formula_evaluate(const char *text, double *value, struct error *err)
{
	struct metric *metric;
	int ret = formula_compile(
		&metric, &(struct metric_definition){ .name = "m", .formula = text }, NULL, err);

	if (!ret)
		*value = formula_result(metric).value;
	metric_free(metric);
	return ret;
}
