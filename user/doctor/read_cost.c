#include "doctor/read_cost.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* rdpmc takes tens of nanoseconds, and an exit to a hypervisor several hundred at the least. */
enum { SLOW_NS = 250, ROUNDS = 20, READS = 16 };

/* The best round is the one that nothing interrupted. */
static double time_reads(const struct perf_event_attr *attr, int cpu)
{
	struct perf_event_attr pinned = *attr;
	double best = INFINITY;
	struct reading reading;
	int fd, ret;

	/* Off the PMU it would be read with no access to a register. */
	pinned.pinned = 1;
	fd = perf_open_counter(&pinned, cpu, -1);
	ret = fd < 0;
	for (int round = 0; round < ROUNDS && !ret; round++) {
		uint64_t start = now_ns();

		for (int i = 0; i < READS && !ret; i++)
			ret = perf_read(fd, &reading);
		best = fmin(best, (double)(now_ns() - start) / READS);
	}
	if (fd >= 0)
		close(fd);
	return ret ? NAN : best;
}

struct read_cost read_cost_measure(const struct perf_event_attr *hardware, int cpu)
{
	const struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_DUMMY };
	struct cpuset before = { 0 }, only = { 0 };
	double base, extra;

	cpuset_add(&only, cpu);
	if (cpuset_get_affinity(&before) || cpuset_set_affinity(0, &only))
		return (struct read_cost){ 0 };
	base = time_reads(&dummy, cpu);
	extra = time_reads(hardware, cpu) - base;
	cpuset_set_affinity(0, &before);
	/* On a machine that is slow at everything, the system call is the yardstick. */
	return (struct read_cost){ !isnan(extra), fmax(extra, 0),
				   extra > SLOW_NS && extra > base / 2 };
}

static double count_switches(const struct host_paths *paths)
{
	char *text = file_read("%s/stat", paths->procfs);
	const char *line = text ? strstr(text, "\nctxt ") : NULL;
	double count = line ? strtod(line + strlen("\nctxt "), NULL) : NAN;

	free(text);
	return count;
}

double measure_switch_rate(const struct host_paths *paths)
{
	const struct timespec pause = timespec_of(NS_PER_SEC / 4);
	double before = count_switches(paths);
	uint64_t start = now_ns();

	nanosleep(&pause, NULL);
	return (count_switches(paths) - before) * 1e9 / (double)(now_ns() - start);
}
