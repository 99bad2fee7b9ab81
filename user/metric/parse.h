/* The grammar of formulas, read straight into steps. */
#pragma once

#include "metric/code.h"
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

	/* How many counters one row sums, over boxes and CPUs. NaN if that depends on the row. */
	double (*count_summed)(void *context, const char *name,
			       const struct metric_definition *from);

	/* The vendor's mean, in cycles, for a retire latency such as "EVENT:R"; or 0. */
	double (*mean_latency)(void *context, const char *name,
			       const struct metric_definition *from);

	/* name comes without its '#'. */
	int (*literal)(void *context, const char *name, double *value, struct error *err);
	bool (*is_cpuid)(void *context, const char *id);
};

/* A place in a formula, for messages. */
struct position {
	const struct metric_definition *definition;
	const char *formula, *at;
};

struct mention {
	char *event;
	struct position position;
};

struct inlined {
	const struct metric_definition *definition;
	int step; /* -1 while it is being read */
};

/* What is shared by a metric's formula, its threshold and the metrics that they use. */
struct compilation {
	const struct metric_scope *scope;
	struct metric_code *code;
	VEC(struct mention) mentions; /* an OP_OPERAND step has an index into these */
	VEC(struct inlined) inlined;
	int depth;
	struct error *err;
};

/* These return the step that has the result, or a negative errno. */
int parse_formula(struct compilation *compilation, const struct metric_definition *definition);
int parse_threshold(struct compilation *compilation, const struct metric_definition *definition);

/* Adds the metric's name, its formula and a pointer to the column to the message in err. */
int error_at(const struct position *position, struct error *err);
