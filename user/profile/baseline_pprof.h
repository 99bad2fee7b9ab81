/* Reads a profile in pprof's format, and weighs its samples as pprof does by default. */
#pragma once

#include "profile/baseline_stacks.h"

/* data is not compressed. */
int baseline_parse_pprof(struct baseline *baseline, const char *data, size_t len,
			 struct error *err);
