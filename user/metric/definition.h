/* A metric as it is written down, before it is compiled for a machine. */
#pragma once

#include "metric/metric.h"

/* Of two metrics with one name, the one whose origin comes first here is meant. */
enum metric_origin { METRIC_USER, METRIC_BUILT_IN, METRIC_CATALOG };

/* When the vendor says that a metric's events must not be one group. */
enum metric_constraint {
	METRIC_GROUPED,
	METRIC_NEVER_GROUPED,
	METRIC_UNGROUPED_WITH_WATCHDOG,
	METRIC_UNGROUPED_WITH_SMT,
};

/* Only name and formula are never NULL. */
struct metric_definition {
	const char *name;
	const char *formula;
	const char *scale_unit; /* a factor, then a unit: "100%" */
	const char *threshold;	/* a formula, over unscaled values */
	const char *groups;	/* with ';' between them */
	const char *description;
	const char *pmu;    /* on a hybrid CPU, the kind of core that it is for */
	const char *source; /* "FILE:LINE", for messages */
	enum metric_constraint constraint;
	enum metric_origin origin;
	bool from_json; /* in the catalogue's format, so probably written by a vendor for perf */
};
