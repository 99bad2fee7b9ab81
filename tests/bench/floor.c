/* floor OBJECT: runs floor.bpf.c over the four default software events until it is killed. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "bench/floor.h"

static void open_events(int map, int cpu)
{
	static const int configs[FLOOR_EVENTS] = { PERF_COUNT_SW_CPU_CLOCK,
						   PERF_COUNT_SW_PAGE_FAULTS,
						   PERF_COUNT_SW_CONTEXT_SWITCHES,
						   PERF_COUNT_SW_CPU_MIGRATIONS };

	for (int i = 0; i < FLOOR_EVENTS; i++) {
		struct perf_event_attr attr = { .size = sizeof(attr),
						.type = PERF_TYPE_SOFTWARE,
						.config = configs[i] };
		int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);
		int slot = cpu * FLOOR_EVENTS + i;

		if (fd < 0 || bpf_map_update_elem(map, &slot, &fd, BPF_ANY))
			err(1, "cannot count on CPU %d", cpu);
	}
}

int main(int argc, char **argv)
{
	struct bpf_object *object;
	struct cpuset online;
	struct bpf_map *map;

	if (argc != 2)
		errx(2, "usage: floor OBJECT");
	object = bpf_object__open(argv[1]);
	if (!object || file_read_cpuset(&online, "/sys/devices/system/cpu/online"))
		err(1, "cannot start");
	map = bpf_object__find_map_by_name(object, "events");
	bpf_map__set_max_entries(map, libbpf_num_possible_cpus() * FLOOR_EVENTS);
	if (bpf_object__load(object))
		err(1, "cannot load %s", argv[1]);
	cpuset_each(cpu, &online)
		open_events(bpf_map__fd(map), cpu);
	if (!bpf_program__attach(bpf_object__next_program(object, NULL)))
		err(1, "cannot attach");
	warnx("counting");
	return pause();
}
