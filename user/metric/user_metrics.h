/* The definitions that people write: --metric and --metric-file. */
#pragma once

#include "metric/definition.h"

enum { METRIC_FILE_MAX_BYTES = 1 << 20, METRIC_MAX_DEFINED = 4096, METRIC_MAX_NAME = 128 };

/* Adding a definition moves the others. */
struct user_metrics {
	VEC(struct metric_definition) definitions;
	struct strings owned;
};

/* "NAME=FORMULA", or "NAME=FORMULA;100%" with a factor and a unit. */
int user_metrics_define(struct user_metrics *metrics, const char *text, struct error *err);

/* Such lines and '#' comments, or a JSON array as in the catalogue. `path` is for messages. */
int user_metrics_parse(struct user_metrics *metrics, const char *text, const char *path,
		       struct error *err);
int user_metrics_load(struct user_metrics *metrics, const char *path, struct error *err);
void user_metrics_free(struct user_metrics *metrics);

/* From MetricConstraint, which may be NULL. */
enum metric_constraint metric_constraint_of(const char *text);
