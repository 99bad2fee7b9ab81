/* One object of a catalogue's JSON, as an event or a metric. */
#pragma once

#include <jansson.h>

#include "event/catalog.h"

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
