/*
 * One CPU model's part of a catalogue, which is the kernel's tools/perf/pmu-events/arch tree. Files
 * are read when a question needs them. Every string and record lives as long as the catalogue.
 * Where there is no catalogue, or it lacks the model, the answers are empty and are not errors.
 */
#pragma once

#include "event/record.h"
#include "host/cpuid.h"

struct catalog;

struct catalog_metrics {
	struct catalog_metric *at;
	size_t len, cap;
};

struct catalog_events {
	const struct catalog_event **at;
	size_t len, cap;
};

/* Reads nothing yet. directory is borrowed; NULL stands for the installed catalogue. */
struct catalog *catalog_new(const char *directory, const struct cpuid *id);
void catalog_free(struct catalog *catalog);

/* *model is the model's directory, such as "sapphirerapids", or NULL if there is none. */
int catalog_model(struct catalog *catalog, const char **model, struct error *err);

/*
 * After any other question: NULL if the model was found, or else one clause for an error message
 * that says what is missing and how to get it.
 */
const char *catalog_advice(const struct catalog *catalog);

int catalog_metrics(struct catalog *catalog, const struct catalog_metrics **metrics,
		    struct error *err);

/* After catalog_metrics(): what metricgroups.json says of a group, or NULL. */
const char *catalog_group_description(const struct catalog *catalog, const char *group);

/* counter.json's totals for a PMU such as "cpu" or "uncore_imc_0". 0 general: it does not say. */
int catalog_counters(struct catalog *catalog, const char *pmu, int *general, int *fixed,
		     struct error *err);

/* Any letter case. *event is NULL if there is none. */
int catalog_find_event(struct catalog *catalog, const char *name,
		       const struct catalog_event **event, struct error *err);

/* At least the core events. Uncore files are several times larger, so they are read on request. */
int catalog_events(struct catalog *catalog, bool with_uncore, const struct catalog_events **events,
		   struct error *err);
