/* The Prometheus families of waits for a CPU. */
#pragma once

#include "export/totals.h"
#include "render/prometheus.h"

void wait_families_write(struct prometheus_writer *writer, const struct totals *totals);
