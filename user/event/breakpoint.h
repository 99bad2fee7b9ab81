/* Hardware breakpoints, written mem:ADDRESS[/LENGTH][:ACCESS]. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>

#include "base/error.h"

/* How much of the text is a breakpoint, without any modifiers or terms; 0 if none starts there. */
size_t breakpoint_length(const char *text);

/* Fills in the type, address, length and access. */
int breakpoint_parse(const char *text, struct perf_event_attr *attr, struct error *err);
