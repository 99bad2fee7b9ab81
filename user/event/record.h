/* One object of a catalogue's JSON, as an event or a metric. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/vec.h"

/* A field that the file leaves out is NULL. */
struct catalog_metric {
	const char *name;
	const char *expression;
	const char *description;
	const char *groups;	/* separated by ";" */
	const char *scale_unit; /* "100%" */
	const char *threshold;
	const char *constraint;	   /* "NO_GROUP_EVENTS_NMI" */
	const char *no_group;	   /* MetricgroupNoGroup */
	const char *default_group; /* DefaultMetricgroupName */
	const char *pmu;	   /* from Unit: "cpu_core"; a hybrid CPU has one name twice */
};

struct catalog_event {
	const char *name;
	const char *description; /* never NULL */
	const char *pmu;	 /* NULL for any core PMU; else for pmu_matches() */
	const char *terms;	 /* "event=0xd1,umask=0x1" */
	const char *scale_unit;	 /* "64Bytes", or NULL */
	uint64_t general;	 /* the general counters that it may use; 0 if not stated */
	uint64_t code, umask;	 /* as in terms */
	double mean_latency;	 /* RetirementLatencyMean, in cycles; 0 if not stated */
	bool taken_alone, deprecated;
	const struct catalog_event *same_name; /* the next of this name, for another PMU */
};

/* The field's text, or NULL if it is missing, empty or no string. */
const char *record_text(const json_t *record, const char *field);

/*
 * Numbers come as JSON's own or as strings, where the first of a list counts. A missing one is 0.
 */
int record_number(const json_t *record, const char *field, uint64_t *value, struct error *err);

/* The PMU that the record's Unit names, or NULL for any core PMU. */
const char *record_pmu(json_t *record);

/* The strings of the result are kept in the record, which must outlive it. */
int record_to_event(json_t *record, struct catalog_event *event, struct error *err);
int record_to_metric(json_t *record, struct catalog_metric *metric, struct error *err);
