/* Every metric that has a name on one machine: the user's, the built-in and the catalogue's. */
#pragma once

#include "event/resolver.h"
#include "metric/user_metrics.h"

struct definitions {
	const struct metric_definition **at;
	size_t len, cap;
};

struct library {
	struct resolver *resolver;
	struct user_metrics user; /* those of --metric first */

	/* Those that depend on the CPU, read when a name is found nowhere else. */
	VEC(struct metric_definition) vendor;
	bool has_vendor;
};

/* Reads --metric and --metric-file. Free the library whether or not this succeeds. */
int library_open(struct library *library, struct resolver *resolver,
		 const struct strings *definitions, const struct strings *files, struct error *err);
void library_free(struct library *library);

/* The metric that a name in the formula of `from` stands for, or NULL. */
const struct metric_definition *library_find(struct library *library, const char *name,
					     const struct metric_definition *from);

/*
 * Appends the metric of this name, one for each kind of core that has its own, or else the members
 * of the group. An unknown name is a usage error that gives the nearest.
 */
int library_select(struct library *library, const char *name, struct definitions *chosen,
		   struct error *err);

/* Appends top-down's levels from 1 to `level`. */
int library_select_topdown(struct library *library, int level, struct definitions *chosen,
			   struct error *err);

/* Appends every metric that library_select() can give by name. */
int library_select_all(struct library *library, struct definitions *chosen, struct error *err);
