/* A finding in sentences: what happened, and what to do. */
#pragma once

#include "findings/trail.h"

/* Sets its text and its advice. */
void words_describe(const struct inquiry *inquiry, struct service *subject,
		    struct finding *finding);
