/*
 * The feed that asks a running collector through its socket. It yields whole intervals of the
 * collector: read() those not yet given, after waiting for one if there is none, and recall() those
 * whose middles lie in the range. Its tree has every cgroup, idle ones too, with their labels.
 */
#pragma once

#include "history/protocol.h"

#define DEFAULT_SOCKET "/run/cgperf/cgperf.sock"

/* With cpus, only those CPUs are summed; it may be NULL. */
int socket_feed_open(const char *socket, const struct cpuset *cpus, struct feed **out,
		     struct error *err);

/* From now on the waits in its tallies are empty, which halves the time to decode them. */
void socket_feed_skip_waits(struct feed *feed);

/* As of the time at which the feed was opened. NULL if the collector has no data directory. */
const struct data_dir_notice *socket_feed_data_dir(const struct feed *feed);
