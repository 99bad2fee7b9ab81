/*
 * Formulas on a machine made of nothing: every name is an event unless it starts with "unknown".
 * FOO counts 1, BAR 2, LOST was not counted, and the rest count 3. #smt_on is 1, other literals 4.
 */
#pragma once

#include "metric/compile.h"

/* `others` are the metrics that it may use, and end in one with no name. They may be NULL. */
int formula_compile(struct metric **metric, const struct metric_definition *definition,
		    const struct metric_definition *others, struct error *err);
struct metric_result formula_result(const struct metric *metric);

int formula_evaluate(const char *text, double *value, struct error *err);
