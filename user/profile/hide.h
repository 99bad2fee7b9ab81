/* Leaves stacks out of a profile by the names in them, and waits that were idle. */
#pragma once

#include "base/regex.h"
#include "profile/profile.h"

struct hidden {
	VEC(struct regex *) patterns; /* owned; for a thread's name, or any function */
	bool idle;		      /* threads that are waiting for work */
};

/* The profile is named. Seals it again, and returns the weight that it lost. */
struct weight profile_hide(struct profile *profile, const struct hidden *hidden);
void hidden_free(struct hidden *hidden);
