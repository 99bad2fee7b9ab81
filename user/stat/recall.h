/* The past for stat and blame: as one sum, or step by step with -I. */
#pragma once

#include "cmd/session.h"

/* Called with each tally, oldest first. Returns 0 to go on, 1 to stop, or a negative errno. */
typedef int recall_visitor(void *context, struct tally *tally, struct error *err);

/* Says what is missing, or held in less detail than the options ask for. */
int recall_past(struct session *session, const struct options *options, recall_visitor *visit,
		void *context, struct error *err);
