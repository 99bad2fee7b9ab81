/* Checks the estimate of what a neighbour on the core costs against a pinned pair of tasks. */
#pragma once

#include "doctor/comparisons.h"

/* Does nothing unless setup->cpu has a sibling that we may run on. */
int verify_shared_core(struct comparisons *all, struct strings *skipped,
		       const struct side_by_side_setup *setup, struct error *err);
