/* The feed that asks a running collector through its socket. */
#pragma once

#include "count/feed.h"

#define DEFAULT_SOCKET "/run/cgperf/cgperf.sock"

/* With cpus, only those CPUs are summed; it may be NULL. */
int client_open(const char *socket, const struct cpuset *cpus, struct feed **out,
		struct error *err);
