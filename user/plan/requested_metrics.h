/* Adding metrics to a request whose names are looked up. */
#pragma once

#include "plan/requested.h"

/* Compiles it and finds its events. A second metric of one name is passed over. */
int add_metric(struct requested *asked, const struct metric_definition *definition,
	       struct error *err);

/* One -M: names of metrics and groups, with commas between them. */
int add_metric_list(struct requested *asked, const char *text, struct error *err);

/* -M, --topdown and --metric, or without them all of --metric-file. */
int add_requested_metrics(struct requested *asked, const struct plan_request *request,
			  struct error *err);

bool requested_has_metric(const struct requested *asked, const char *name);
