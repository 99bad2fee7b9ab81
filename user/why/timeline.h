/* A subject's time by kind of reason, step by step, as JSON for the page. */
#pragma once

#include <jansson.h>

#include "findings/result.h"

/* A band is one colour of the chart. They do not overlap, and the first is the work itself. */
json_t *timeline_band_names(void);
size_t timeline_band_of(enum reason reason);
double timeline_band_ns(const struct account *account, size_t band);

/* The page's times are milliseconds since the epoch. */
json_t *timeline_time(uint64_t wall_ns);

/*
 * Sets "steps" in object. Each is its start, counted from the end of the one before it or from the
 * epoch, its length, and the mean number of threads in each band up to the last that has any.
 * If it had to join moments to have at most `most`, "grain" is the length to which it joined them.
 */
void timeline_put_steps(json_t *object, const struct subject *subject, size_t most);
