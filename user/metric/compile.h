/* From a definition in perf's expression language to a metric. */
#pragma once

#include "metric/parse.h"

/* A message quotes the formula, and points at the column. */
int metric_compile(struct metric **compiled, const struct metric_definition *definition,
		   const struct metric_scope *scope, struct error *err);
