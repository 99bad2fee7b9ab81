/* Where in the program's own code its threads were blocked. */
#pragma once

#include "profile/profile.h"

/* The strings belong to the profile. */
struct site {
	const char *function; /* the innermost one outside the kernel and the system's libraries */
	const char *callee;   /* what it called and was blocked in, or NULL */
	struct weight weight;
};

struct sites {
	struct site *at;
	size_t len, cap;
};

/* The heaviest first. The caller frees the vector. */
struct sites sites_of(struct stack *const *stacks, size_t count);
