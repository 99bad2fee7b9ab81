/* Another command of this program, run while the view goes on. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

/* A zeroed one is not running. */
struct job {
	pid_t pid;
	int fd;		  /* while it runs: poll it, and call job_read() when it is readable */
	VEC(char) output; /* both streams, as they came */
};

/* arguments begins with the program's name. It is told to fit its text to `columns`. */
int job_start(struct job *job, const struct strings *arguments, int columns, struct error *err);

/* Returns NULL until the job has ended, and then all that it wrote, which the caller frees. */
char *job_read(struct job *job);

/* Ends the job, if there is one, and drops its output. */
void job_cancel(struct job *job);
