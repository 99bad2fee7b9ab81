/* The resolver's state, for the files of this folder alone. */
#pragma once

#include "event/needs.h"
#include "event/resolver.h"

struct resolver {
	const struct host_paths *paths;
	struct pmus pmus;
	/*
	 * One for each core PMU, in the order of pmus. With no core PMU there is still one, whose
	 * pmu is NULL. Those with equal ids share a catalogue.
	 */
	VEC(struct core_pmu) cores;
	bool excludes_guests;
	int tracefs; /* -1 until it is needed */
};

/* The core PMU's own record; for any other PMU, the first. */
const struct core_pmu *resolver_core(const struct resolver *resolver, const struct pmu *pmu);

/* The descriptor for tracefs_find(), which stays the resolver's, or a negative errno. */
int resolver_tracefs(struct resolver *resolver, struct error *err);

/* The `other` of libpfm.h. */
const struct cpuid *resolver_other_cpu(const struct resolver *resolver);
