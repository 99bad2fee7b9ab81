/* What the default views add to a request, where the host has it. */
#pragma once

#include "plan/requested.h"

/* Where the optional entries lie in the lists of a request. */
struct optional_range {
	size_t first_listed, first_metric, end_metric;
};

/* Flags the plan's optional columns, and makes its optional metrics implied ones. */
void plan_mark_optional(struct plan *plan, const struct requested *asked,
			struct optional_range range);
