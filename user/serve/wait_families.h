/* The Prometheus families of waits for a CPU. */
#pragma once

#include "serve/prometheus.h"
#include "serve/totals.h"

void wait_families_write(struct prometheus_writer *writer, const struct totals *totals);
