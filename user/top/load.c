#include "top/load.h"

#include "rows/row_key.h"

static int find_clock(const struct columns *columns)
{
	vec_each(column, columns) {
		if (column->role == ROLE_CLOCK && !column->unsupported)
			return (int)(column - columns->at);
	}
	return -1;
}

static int compare_sockets(const void *left, const void *right)
{
	const struct place_load *a = left, *b = right;

	return a->socket != b->socket ? a->socket - b->socket : a->first_cpu - b->first_cpu;
}

struct loads loads_of(const struct tally *tally, enum place_kind kind,
		      const struct report_request *request, struct cgroup *anchor)
{
	const struct topology *topology = tally->places.topology;
	int clock = find_clock(tally->columns);
	struct loads loads = { 0 };
	struct places places;

	if (clock < 0 || !tally->elapsed_ns)
		return loads;
	vec_reserve(&loads, 1);
	/* Thinned history has nothing finer than sockets. */
	places_init(&places, tally->places.kind == PLACE_SOCKET ? PLACE_SOCKET : kind, topology);
	cpuset_each(cpu, &tally->cpus[clock].counted) {
		size_t place = places_of_cpu(&places, cpu);

		while (loads.len <= place) {
			struct place_load *load = vec_add(&loads);

			memcpy(load->name, places.list.at[place].name, sizeof(load->name));
			load->socket = topology->cpus[cpu].socket;
			load->first_cpu = cpu;
		}
		loads.at[place].cpus++;
	}
	cell_each(cell, tally) {
		struct cgroup *cgroup = cell->key.cgroup;
		size_t place;

		if (anchor ? !row_covers(request, anchor, cgroup) : cgroup->id == CGROUP_ID_IDLE)
			continue;
		place = places_of_cpu(&places, tally->places.list.at[cell->key.place].first_cpu);
		if (place < loads.len)
			loads.at[place].share += (double)cell->counts[clock].value /
						 (double)tally->elapsed_ns / loads.at[place].cpus;
	}
	places_free(&places);
	vec_sort(&loads, compare_sockets);
	return loads;
}
