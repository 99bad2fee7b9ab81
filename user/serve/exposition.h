/* What /metrics says: which series there are, and what they are called. */
#pragma once

#include "counting/collector.h"
#include "history/recorder.h"
#include "serve/prometheus.h"
#include "serve/totals.h"

/* Totals are since start-up, across reloads. */
struct serve_health {
	struct collector_health collector;
	size_t cgroups, history_bytes;
	bool reload_failed;
	bool records; /* to a data directory */
	struct recorder_health recorder;
	uint64_t cpu_ns, resident_bytes, map_bytes;
	uint64_t start_ns; /* since 1970 */
};

void exposition_write(struct prometheus_writer *writer, const struct totals *totals,
		      const struct serve_health *health);
