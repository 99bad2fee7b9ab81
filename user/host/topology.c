#include "host/topology.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/mem.h"

static int read_level(const char *directory, const char *file, int absent)
{
	int value = absent;

	file_read_int(&value, "%s/%s", directory, file);
	return value;
}

/* Where caches have no id, the first CPU that shares one names it. */
static void locate_cache(struct cpu_location *location, const char *directory)
{
	struct cpuset sharers;
	int level, last = -1;

	for (int i = 0; !file_read_int(&level, "%s/cache/index%d/level", directory, i); i++) {
		if (level > location->cache_level) {
			location->cache_level = level;
			last = i;
		}
	}
	if (last < 0 || !file_read_int(&location->cache, "%s/cache/index%d/id", directory, last))
		return;
	if (!file_read_cpuset(&sharers, "%s/cache/index%d/shared_cpu_list", directory, last))
		location->cache = cpuset_next(&sharers, 0);
}

static void locate(struct cpu_location *location, const char *sysfs, int cpu)
{
	char directory[PATH_MAX];

	snprintf(directory, sizeof(directory), "%s/devices/system/cpu/cpu%d", sysfs, cpu);
	*location = (struct cpu_location){
		.socket = read_level(directory, "topology/physical_package_id", 0),
		.die = read_level(directory, "topology/die_id", 0),
		.cluster = read_level(directory, "topology/cluster_id", -1),
		.core = read_level(directory, "topology/core_id", cpu),
	};
	if (location->die < 0)
		location->die = 0;
	locate_cache(location, directory);
}

static void locate_nodes(struct topology *topology, const char *sysfs, const struct cpuset *fresh)
{
	struct cpuset nodes, cpus;

	if (file_read_cpuset(&nodes, "%s/devices/system/node/online", sysfs))
		return;
	cpuset_each(node, &nodes) {
		if (file_read_cpuset(&cpus, "%s/devices/system/node/node%d/cpulist", sysfs, node))
			continue;
		cpuset_and(&cpus, fresh);
		cpuset_each(cpu, &cpus)
			topology->cpus[cpu].node = node;
	}
}

static int read_cpu_list(struct cpuset *set, const char *sysfs, const char *name, struct error *err)
{
	int ret = file_read_cpuset(set, "%s/devices/system/cpu/%s", sysfs, name);

	if (!ret && !cpuset_count(set))
		ret = -ENODATA;
	if (ret)
		return error_set(err, ret, "cannot read %s/devices/system/cpu/%s: %s", sysfs, name,
				 strerror(-ret));
	return 0;
}

int topology_refresh(struct topology *topology, const char *sysfs, struct error *err)
{
	struct cpuset fresh = { 0 };
	int ret = read_cpu_list(&topology->online, sysfs, "online", err);

	if (ret)
		return ret;
	cpuset_each(cpu, &topology->online) {
		if (cpu >= topology->cpu_limit)
			return error_set(err, -ERANGE, "%s has CPU %d online but not possible",
					 sysfs, cpu);
		if (!cpuset_has(&topology->known, cpu)) {
			locate(&topology->cpus[cpu], sysfs, cpu);
			cpuset_add(&fresh, cpu);
		}
	}
	if (cpuset_count(&fresh))
		locate_nodes(topology, sysfs, &fresh);
	cpuset_or(&topology->known, &fresh);
	return 0;
}

int topology_load(struct topology *topology, const char *sysfs, struct error *err)
{
	struct cpuset possible;
	int ret = read_cpu_list(&possible, sysfs, "possible", err);

	*topology = (struct topology){ 0 };
	if (ret)
		return ret;
	cpuset_each(cpu, &possible)
		topology->cpu_limit = cpu + 1;
	topology->cpus = xcalloc(topology->cpu_limit, sizeof(*topology->cpus));
	return topology_refresh(topology, sysfs, err);
}

void topology_free(struct topology *topology)
{
	free(topology->cpus);
	topology->cpus = NULL;
}
