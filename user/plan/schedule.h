/* The requested events as packing problems, one for each family of PMUs, and their answers. */
#pragma once

#include "plan/requested.h"
#include "plan/trial.h"

/* PMUs that can have an event in common: the cores, or the boxes of one uncore unit. */
struct family {
	char *name;
	VEC(struct layout) layouts;
	struct pack_problem problem; /* its events are the requested ones */
	struct bins bins;
	enum trial_result failure; /* what a trial said of a group that fitted the layouts */
};

struct schedule {
	VEC(struct family) families;
	int *family_of;		 /* for each event; -1 if it is in no bin */
	struct indexes software; /* the events that need no group */
};

/*
 * An event that the kernel refuses even alone is marked unsupported in `asked`. The schedule is
 * valid until an event is added there. Free it whether or not this succeeds.
 */
int schedule_make(struct schedule *schedule, struct requested *asked, struct trials *trials,
		  struct error *err);
void schedule_free(struct schedule *schedule);

/* Those of `events` that are in a family's bins. The caller frees the list. */
struct indexes schedule_part(const struct schedule *schedule, size_t family, const int *events,
			     size_t count);

/* The groups that take turns on one PMU. Pinned ones do not. */
size_t family_turns(const struct family *family, const struct pmu *pmu);

/* The most groups that take turns on any PMU; at least 1. */
size_t schedule_turns(const struct schedule *schedule);
