/* Adding metrics to the wishes. */
#pragma once

#include "plan/requested.h"

/* Compiles it and finds its events. A second metric of one name is passed over. */
int wish_metric(struct wishes *wishes, const struct metric_definition *definition,
		struct error *err);

/* One -M: names of metrics and groups, with commas between them. */
int wish_metric_list(struct wishes *wishes, const char *text, struct error *err);

/* -M, --topdown and --metric, or without them all of --metric-file. */
int wish_requested_metrics(struct wishes *wishes, const struct plan_request *request,
			   struct error *err);

bool wishes_have_metric(const struct wishes *wishes, const char *name);
