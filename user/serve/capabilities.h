/* Giving up the privileges that only start-up needs. */
#pragma once

#include "base/error.h"

/*
 * Keeps, of those that the process has, CAP_BPF and CAP_PERFMON, for reloads and CPUs that come
 * online, and CAP_DAC_READ_SEARCH, for the files that name containers. CAP_SYS_ADMIN stays only
 * where counters cannot be opened without it. Nothing can be regained, even by running a program.
 *
 * Capabilities belong to a thread, so call this before any other is started.
 */
int capabilities_drop(const char *procfs, struct error *err);
