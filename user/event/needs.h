/* What the kernel's drivers know about a core PMU's events, and the catalogue does not say. */
#pragma once

#include "event/catalog.h"
#include "event/event.h"

struct core_pmu {
	struct pmu *pmu;
	struct cpuid id;
	struct catalog *catalog;
};

/* entry is the catalogue's record of the event, or NULL if it was not named from there. */
int core_needs(const struct core_pmu *core, const struct perf_event_attr *attr,
	       const struct catalog_event *entry, struct counter_needs *needs, struct error *err);

/* Looks at the code alone, not at what is excluded. */
enum event_role core_role(const struct core_pmu *core, const struct perf_event_attr *attr);
