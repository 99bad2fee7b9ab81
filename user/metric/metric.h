/* A compiled metric: a formula over counts. */
#pragma once

#include "base/vec.h"

struct metric_code;

struct metric {
	char *name;
	char *unit; /* "%", "GHz" or "" */
	char *description;
	struct strings operands; /* the events that it and its threshold need, each once */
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
