/* --per-process, --per-thread, -p and -t, for stat and blame. */
#pragma once

#include "cmd/session.h"

/*
 * Refuses what does not go with them, and completes options->shape. perf's layouts have only the
 * rows that perf would print.
 */
int stat_tasks_choose(struct options *options, bool perf_layout, unsigned int runs,
		      struct error *err);

/* Once the selection is final. They are counted from the feed's next read. */
int stat_tasks_start(struct session *session, const struct options *options, struct error *err);
