#include "tally/places.h"

#include <stdio.h>

const char *place_kind_name(enum place_kind kind)
{
	static const char *const names[PLACE_KINDS] = {
		[PLACE_ALL] = "all",	     [PLACE_CPU] = "cpu",     [PLACE_CORE] = "core",
		[PLACE_CLUSTER] = "cluster", [PLACE_CACHE] = "cache", [PLACE_DIE] = "die",
		[PLACE_SOCKET] = "socket",   [PLACE_NODE] = "node",
	};

	return names[kind];
}

void places_init(struct places *places, enum place_kind kind, const struct topology *topology)
{
	*places = (struct places){ .kind = kind, .topology = topology };
	places->of_cpu = xcalloc(topology->cpu_limit, sizeof(int));
	places->of_uncore_cpu = xcalloc(topology->cpu_limit, sizeof(int));
	for (int cpu = 0; cpu < topology->cpu_limit; cpu++)
		places->of_cpu[cpu] = places->of_uncore_cpu[cpu] = -1;
}

void places_free(struct places *places)
{
	vec_free(&places->list);
	free(places->of_cpu);
	free(places->of_uncore_cpu);
}

/* Two CPUs are in one place exactly when they give it the same name. */
static struct place name_place(enum place_kind kind, const struct cpu_location *at, int cpu)
{
	struct place place = { .kind = kind, .name = "all", .first_cpu = cpu };
	const size_t size = sizeof(place.name);

	if (kind == PLACE_CPU)
		snprintf(place.name, size, "CPU%d", cpu);
	else if (kind == PLACE_CORE)
		snprintf(place.name, size, "S%d-D%d-C%d", at->socket, at->die, at->core);
	else if (kind == PLACE_CLUSTER)
		snprintf(place.name, size, "S%d-D%d-CLS%d", at->socket, at->die, at->cluster);
	else if (kind == PLACE_CACHE)
		snprintf(place.name, size, "S%d-D%d-L%d-ID%d", at->socket, at->die,
			 (char)at->cache_level, at->cache);
	else if (kind == PLACE_DIE)
		snprintf(place.name, size, "S%d-D%d", at->socket, at->die);
	else if (kind == PLACE_SOCKET)
		snprintf(place.name, size, "S%d", at->socket);
	else if (kind == PLACE_NODE)
		snprintf(place.name, size, "N%d", at->node);
	return place;
}

static int find_or_add(struct places *places, enum place_kind kind, int cpu)
{
	struct place place = name_place(kind, &places->topology->cpus[cpu], cpu);

	for (size_t i = 0; kind != PLACE_CPU && i < places->list.len; i++)
		if (strcmp(places->list.at[i].name, place.name) == 0)
			return (int)i;
	vec_push(&places->list, place);
	return (int)places->list.len - 1;
}

int places_add_cpu(struct places *places, int cpu)
{
	return places->of_cpu[cpu] = find_or_add(places, places->kind, cpu);
}

/* Whether the CPU's die or node has all of its socket, which under sub-NUMA clustering it has not.
 */
static bool spans_socket(const struct places *places, int cpu)
{
	const struct cpu_location *all = places->topology->cpus, *own = &all[cpu];

	cpuset_each(other, &places->topology->known)
		if (all[other].socket == own->socket &&
		    (places->kind == PLACE_DIE ? all[other].die != own->die
					       : all[other].node != own->node))
			return false;
	return true;
}

int places_of_uncore_cpu(struct places *places, int cpu)
{
	enum place_kind kind = places->kind;

	if (places->of_uncore_cpu[cpu] >= 0)
		return places->of_uncore_cpu[cpu];
	if (kind == PLACE_DIE || kind == PLACE_NODE ? !spans_socket(places, cpu)
						    : kind != PLACE_CPU)
		kind = PLACE_SOCKET;
	places->of_uncore_cpu[cpu] =
		kind == places->kind ? places_of_cpu(places, cpu) : find_or_add(places, kind, cpu);
	return places->of_uncore_cpu[cpu];
}
