/* What the planner has to know of a machine, besides its events. */
#pragma once

#include "event/resolver.h"
#include "plan/assign.h"
#include "plan/plan.h"

struct machine {
	const struct plan_target *target;
	struct resolver *resolver;
	bool remote;   /* described by --sysfs or --cpuid, so nothing can be measured */
	double tsc_hz; /* 0 until it is asked for */
};

/* Close it whether or not this succeeds. */
int machine_open(struct machine *machine, const struct plan_target *target, struct error *err);
void machine_close(struct machine *machine);

/* Whether -C has some, but not all, of the CPUs that one counter of this uncore PMU covers. */
bool machine_splits_uncore(const struct machine *machine, const struct pmu *pmu);

int machine_sockets(const struct machine *machine);
bool machine_has_smt(const struct machine *machine);
bool machine_has_watchdog(const struct machine *machine);

/* A formula's "#name", without the '#'. A value that cannot be had here is NaN. With one_socket,
 * the numbers of CPUs, cores, dies and packages are those of one socket. */
int machine_literal(struct machine *machine, const char *name, bool one_socket, double *value,
		    struct error *err);
