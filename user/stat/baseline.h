/* --baseline: reads the earlier time, and prints what has changed since. */
#pragma once

#include "cmd/session.h"
#include "render/changes.h"

/* Refuses a baseline that is neither a length of time nor a file, before anything is counted. */
int baseline_check(const struct options *options, struct error *err);

/* `now` has the shape that changes_prepare_shape() gives. */
int baseline_print(const struct options *options, struct report *now, bool with_causes,
		   const struct output *output, const struct stat_style *style, struct error *err);
