/* What reading a hardware counter costs here. A hypervisor may trap each read. */
#pragma once

#include "counting/perf.h"
#include "host/paths.h"

struct read_cost {
	bool measured;
	double ns; /* that a read of a hardware counter takes more than one of a software counter */
	bool slow; /* too slow to be the hardware's own */
};

/* Measures on cpu, where it runs the caller for a moment. */
struct read_cost read_cost_measure(const struct perf_event_attr *hardware, int cpu);

/* Context switches a second on all CPUs, watched for a quarter of a second; NaN if unknown. */
double measure_switch_rate(const struct host_paths *paths);
