/* What `cgperf list` finds: events, metrics, groups of metrics, and cgroups. */
#pragma once

#include "event/event.h"
#include "plan/plan.h"
#include "select/selection.h"

enum listing_kind { LISTING_EVENTS, LISTING_METRICS, LISTING_GROUPS, LISTING_KINDS };

struct listed {
	char *name;
	char *description;
	char *unsupported; /* why it does not work here, or NULL */
	char *unit;	   /* of an event or a metric */

	const char *source; /* of an event: "software", "catalog"...; static */
	char *alias;	    /* of an event, or NULL */
	bool deprecated;
	struct event event;	/* its PMUs are the resolver's */
	char *formula;		/* of a metric */
	struct strings related; /* a metric's groups, or a group's metrics */
	size_t working;		/* how many of a group's metrics work here */
};

struct listed_items {
	struct listed *at;
	size_t len, cap;
};

struct listing {
	struct listed_items items[LISTING_KINDS];
	struct strings notes; /* what could not be searched, and why */
};

struct listing_request {
	bool wanted[LISTING_KINDS];
	/* Each must be in an item's name, description or source, or be a glob of its name. */
	char *const *words; /* ends in NULL */
	const struct plan_request *metrics;
	const struct plan_target *target; /* its resolver must be set */
};

/* Free the listing whether or not this succeeds. */
int listing_build(struct listing *listing, const struct listing_request *request,
		  struct error *err);
void listing_free(struct listing *listing);

struct listed_cgroups {
	const struct cgroup **at; /* the tree's, with their labels */
	size_t len, cap;
};

/*
 * Those that the selection chooses (all if it is NULL) and that have each word in their path or
 * labels, in the order of their paths. vec_free() frees the result.
 */
void listing_cgroups(struct listed_cgroups *found, struct cgroup_tree *tree, struct namer *namer,
		     struct selection *selection, char *const *words);
