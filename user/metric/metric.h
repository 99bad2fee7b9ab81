/* A compiled metric: a formula over counts. */
#pragma once

#include "base/vec.h"

struct metric_code;

/* The four parts of top-down's level 1, however the vendor names them. */
enum metric_role {
	METRIC_OTHER,
	METRIC_RETIRING,
	METRIC_BAD_SPECULATION,
	METRIC_FRONTEND_BOUND,
	METRIC_BACKEND_BOUND,
};

struct metric {
	char *name;
	char *unit; /* "%", "GHz" or "" */
	char *description;
	enum metric_role role;
	struct strings operands; /* the events that it and its threshold need, each once */
	size_t value_operands; /* the value needs the first so many; only the threshold the rest */
	struct metric_code *code;
};

struct metric_result {
	double value;	     /* in the metric's unit; NaN if there is none */
	bool over_threshold; /* worth a highlight */
};

/*
 * operands[i] is the count of metric->operands.at[i] in that event's unit, or NaN if it was not
 * counted. As in perf's formulas, duration_time is in seconds and the clocks in nanoseconds.
 */
struct metric_result metric_evaluate(const struct metric *metric, const double *operands);

/* Removes an operand of the threshold, which is then judged without the clauses that use it. */
void metric_drop_operand(struct metric *metric, size_t operand);
void metric_free(struct metric *metric);
