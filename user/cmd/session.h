/* From options to an open feed, for stat, top and serve. */
#pragma once

#include "cmd/past.h"

struct session {
	struct plan plan;
	struct feed *feed;
	struct report_request request; /* ready for report_build() */
	struct past past; /* its window is zeroed unless the options ask about the past */

	/* Only when we do the counting ourselves. */
	struct topology topology;
	struct cgroup_mount mount;
	struct cgroup_tree *tree;
	struct namer *namer;
	struct source *source; /* owned by the feed */
};

/*
 * Counts here, or reads from what --from names. With may_ask, a user without privilege is
 * served by the default socket if it is there. Logs the plan's warnings. options must outlive the
 * session, which must not move. Close it whether or not this succeeds, after freeing its tallies.
 */
int session_open(struct session *session, const struct options *options, bool may_ask,
		 struct error *err);

/* Lets a feed of the past skip what a report that is not reshaped will not show. */
void session_narrow(const struct session *session);

/* Only the plan and its warnings, which needs no privilege. Close it in the same way. */
int session_plan(struct session *session, const struct options *options, struct error *err);
void session_close(struct session *session);
