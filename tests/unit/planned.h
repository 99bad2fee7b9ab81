/* Plans for machines that are described in a scratch directory. */
#pragma once

#include "plan/plan.h"

enum model {
	MODEL_NO_PMU,
	MODEL_SAPPHIRE, /* tests/fixtures/fake-intel-sysfs; the catalogue is the test's to write */
	MODEL_HYBRID,	/* cpu_core on CPUs 0-3, cpu_atom on 4-7 */
	MODEL_SKYLAKE,	/* with SMT off */
	MODEL_ZEN3,
	MODEL_ZEN4,
	MODEL_NEOVERSE,
};

/* All have the eight CPUs of the fixture. The watchdog is off. */
struct planned {
	char *root, *catalog;
	struct host_paths paths;
	struct topology topology;
	struct plan_target target;
	struct plan_request request;
	struct plan plan;
	struct error err;
	char text[8192];
};

struct planned *planned_new(enum model model);
void planned_free(struct planned *planned);

/* Adds -e and -M, if not NULL, to the request, plans it and empties it. */
int planned_try(struct planned *planned, const char *events, const char *metrics);

/* The same, but it must succeed. Gives the groups as "cpu{a,b} software{c}". */
const char *planned_groups(struct planned *planned, const char *events, const char *metrics);

/* The names of the plan's metrics, or of its listed columns, with a space between them. */
const char *planned_metrics(struct planned *planned, const struct plan *plan);
const char *planned_listed(struct planned *planned, const struct plan *plan);

const struct plan_metric *planned_metric(const struct plan *plan, const char *name);
