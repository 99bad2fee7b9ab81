/* The Prometheus families of waits for a CPU. */
#pragma once

#include "export/prometheus.h"
#include "export/totals.h"

void wait_families_write(struct prometheus_writer *writer, const struct totals *totals);
