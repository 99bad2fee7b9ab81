/* The options of perf stat and perf record that stat and profile do not have as their own. */
#pragma once

#include "cmd/option_spec.h"

/* docs/from-perf.md has the same as a table. */
extern const struct option_spec perf_stat_options[], perf_record_options[];
