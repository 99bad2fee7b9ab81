/* From a definition in perf's expression language to a metric. */
#pragma once

#include "metric/definition.h"

enum {
	METRIC_MAX_DEPTH = 100,	 /* brackets, signs, conditions and metrics inside each other */
	METRIC_MAX_STEPS = 8192, /* numbers, names and operators, with those of the metrics used */
};

/* What names mean on the machine in question. `from` is the definition that has the name. */
struct metric_scope {
	void *context;

	/* NULL if name is no metric; it is then taken for an event. */
	const struct metric_definition *(*find_metric)(void *context, const char *name,
						       const struct metric_definition *from);

	/* Whether the name is valid as an event, even one that cannot be counted here. */
	bool (*is_event)(void *context, const char *name);

	/* Called for each event that is still needed once the conditions are settled. */
	int (*check_event)(void *context, const char *name, const struct metric_definition *from,
			   struct error *err);

	/* How many counters the event's count is the sum of; 0 if the machine lacks it. */
	int (*count_sources)(void *context, const char *name, const struct metric_definition *from);

	/* name comes without its '#'. */
	int (*literal)(void *context, const char *name, double *value, struct error *err);
	bool (*is_cpuid)(void *context, const char *id);
};

/* A message quotes the formula, and points at the column. */
int metric_compile(struct metric **compiled, const struct metric_definition *definition,
		   const struct metric_scope *scope, struct error *err);
