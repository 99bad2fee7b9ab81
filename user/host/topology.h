/* Where each CPU sits, as sysfs numbers it. */
#pragma once

#include "base/cpuset.h"
#include "base/error.h"

/* A level that the machine does not describe is 0, except cluster, which is -1 as in perf. */
struct cpu_location {
	int socket, die, cluster, core, node;
	int cache_level, cache; /* of the last-level cache */
};

struct topology {
	int cpu_limit;		   /* one more than the highest possible CPU */
	struct cpuset online;	   /* at the last refresh */
	struct cpuset known;	   /* ever seen online; an offline CPU has no location in sysfs */
	struct cpu_location *cpus; /* cpu_limit of them, valid for the known ones */
};

int topology_load(struct topology *topology, const char *sysfs, struct error *err);

/* Reads again which CPUs are online, and locates those that are new. */
int topology_refresh(struct topology *topology, const char *sysfs, struct error *err);
void topology_free(struct topology *topology);
