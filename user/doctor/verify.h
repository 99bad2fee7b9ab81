/* `cgperf doctor --verify`: cgperf against the kernel's per-cgroup events, on this host. */
#pragma once

#include "doctor/comparisons.h"

struct verification {
	struct comparisons comparisons;
	struct strings skipped; /* the tests that this host lacks the events for, each with why */
	char cpuid[64];
};

/* The survey must have found that counting works. Free the result whether or not this succeeds. */
int verify(struct verification *result, const struct survey *survey, const struct host_paths *paths,
	   struct error *err);
void verification_free(struct verification *result);
