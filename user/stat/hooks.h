/* What is done before and after each run, outside the time that is counted. */
#pragma once

#include "stat/wait.h"

struct hooks {
	const char *pre, *post; /* for the shell; may be NULL */
	bool sync;
};

/* Both keep the waiter's feed going, which may add to tally. A hook that fails is an error. */
int hooks_before(const struct hooks *hooks, const struct waiter *waiter, struct tally *tally,
		 struct error *err);
int hooks_after(const struct hooks *hooks, const struct waiter *waiter, struct tally *tally,
		struct error *err);
