/* What the user probably meant by a pattern that matches nothing. */
#pragma once

#include "container/namer.h"
#include "select/pattern.h"

/* Another option, under which it does match; or NULL. The caller frees it. */
char *advice_of_option(const struct pattern *pattern, struct cgroup_tree *tree,
		       struct namer *namer);

/* The same, or else a whole path or a name that is close. */
char *advice_for(const struct pattern *pattern, struct cgroup_tree *tree, struct namer *namer);
