/* Places: the sets of CPUs over which counts are summed. */
#pragma once

#include "base/vec.h"
#include "host/topology.h"

/* tally/aggregate.h says which CPUs make up each. */
enum place_kind {
	PLACE_ALL,
	PLACE_CPU,
	PLACE_CORE,
	PLACE_CLUSTER,
	PLACE_CACHE,
	PLACE_DIE,
	PLACE_SOCKET,
	PLACE_NODE,
	PLACE_KINDS
};

struct place {
	enum place_kind kind;
	char name[48]; /* "all", or as perf spells it: "S0-D0-C1" */
	int first_cpu; /* any of its CPUs stands for it when counts move between tallies */
};

/* A place is added when one of its CPUs is first looked up, so CPUs may come online late. */
struct places {
	enum place_kind kind;
	const struct topology *topology;
	VEC(struct place) list;
	int *of_cpu, *of_uncore_cpu;
};

/* "all", "cpu", "core" and so on. */
const char *place_kind_name(enum place_kind kind);

void places_init(struct places *places, enum place_kind kind, const struct topology *topology);
void places_free(struct places *places);

/* These return an index into list. Uncore counts go by socket, unless by CPU, or by a die or node
 * that has the whole socket. */
int places_of_uncore_cpu(struct places *places, int cpu);
int places_add_cpu(struct places *places, int cpu);

static inline int places_of_cpu(struct places *places, int cpu)
{
	return places->of_cpu[cpu] >= 0 ? places->of_cpu[cpu] : places_add_cpu(places, cpu);
}
