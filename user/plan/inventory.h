/* Every metric that has a name on a machine, and whether it works there. */
#pragma once

#include "plan/plan.h"

struct inventory_entry {
	char *name, *unit, *description, *formula; /* never NULL */
	struct strings groups;
	char *unsupported; /* why it has no value here, or NULL */
};

struct inventory {
	struct inventory_entry *at; /* the user's, the built-in, then the vendor's */
	size_t len, cap;
};

/*
 * Takes only definitions and metric files from the request, and makes no trials. Free the inventory
 * whether or not this succeeds.
 */
int inventory_build(struct inventory *inventory, const struct plan_request *request,
		    const struct plan_target *target, struct error *err);
void inventory_free(struct inventory *inventory);
