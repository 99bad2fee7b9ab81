/* The JSON file that cAdvisor takes as --perf_events_config. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/*
 * Appends the file's events and groups to events, as -e would take them. Each is named by the
 * string that the file has for it, which is what cAdvisor puts in the `event` label.
 */
int cadvisor_parse(struct strings *events, const char *text, struct error *err);
