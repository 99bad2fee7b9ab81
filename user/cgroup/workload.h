/* The command after "--", and the cgroup made for it. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "cgroup/mount.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

/* A zeroed one has no cgroup, and its command stays in ours. */
struct workload {
	char *directory;	   /* of the cgroup, or NULL */
	const char *path;	   /* the same below the mount, as cgroup_tree spells it */
	bool v1;		   /* the cgroup can be joined only after the fork */
	pid_t pid;		   /* 0 unless the command is running */
	int status;		   /* of the last run, as a shell would report it */
	struct rlimit descriptors; /* the command's limit; zero if it is ours */
};

/*
 * Call it before opening counters, which may raise our limit on descriptors but not the command's.
 */
void workload_init(struct workload *workload);

/* Makes a cgroup below our own, so that the command stays under the limits that we are under. */
int workload_make_cgroup(struct workload *workload, const struct cgroup_mount *mount,
			 const struct host_paths *paths, struct error *err);

/* Returns once argv is running, with no signal blocked. On failure, status is 126 or 127. */
int workload_start(struct workload *workload, char *const argv[], struct error *err);

/* Whether the command has ended. Never blocks; call it on SIGCHLD. */
bool workload_reap(struct workload *workload);

/* Sends signal, and SIGKILL if the command is still there two seconds later. */
void workload_stop(struct workload *workload, int signal);

/*
 * Stops the command if it still runs, and removes the cgroup and those below it. Processes that the
 * command left behind move to its parent.
 */
void workload_free(struct workload *workload);
