/* The kernel's tracepoints. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct tracepoint {
	char *name;  /* "sched:sched_switch" */
	uint64_t id; /* its perf_event_attr.config */
};

struct tracepoints {
	struct tracepoint *at;
	size_t len, cap;
};

/*
 * Returns a descriptor of tracefs's events directory, or a negative errno. If tracefs is not
 * mounted below sysfs, this makes a mount that is attached nowhere and goes with the descriptor.
 */
int tracefs_open(const char *sysfs, struct error *err);

/* Appends those that match "SYSTEM:NAME", two globs in any letter case. */
int tracefs_find(int events, const char *pattern, struct tracepoints *found, struct error *err);
void tracepoints_free(struct tracepoints *list);
