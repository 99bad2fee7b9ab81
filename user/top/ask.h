/* The command lines that ask another command about the row under the cursor. */
#pragma once

#include "cmd/options.h"
#include "top/view.h"

struct ask {
	struct strings arguments;
	char *title;	     /* of the page for the answer; untrusted */
	const char *waiting; /* what that page says until then */
	const char *refusal; /* why it cannot be asked, or NULL */
};

/* The view must have a line. */
struct ask ask_profile(const struct view *view, const struct options *options);

/* With a history it is about the time that is shown, and without one about the next seconds. */
struct ask ask_why(const struct view *view, const struct options *options);

void ask_free(struct ask *ask);
