/* One use of `stat`: counting once, at intervals, repeatedly, or from a collector's past. */
#pragma once

#include "cmd/session.h"
#include "render/stat.h"
#include "stat/hooks.h"

struct stat_job {
	const struct options *options;
	stat_renderer *render;
	struct stat_style style;
	unsigned int runs; /* -r, or 0 */
	bool lists_runs;   /* --table */
	bool summary, clears, appends;
	int log_fd; /* 0 if none was given */
	struct hooks hooks;
	bool with_causes; /* of waits, when comparing with a baseline */
};

/* Completes a job from the options, and checks that they go together. */
int stat_job_prepare(struct stat_job *job, struct options *options, struct error *err);

/* Returns the command's exit status, 0 if there is none, or a negative errno. */
int stat_run(const struct stat_job *job, struct error *err);
