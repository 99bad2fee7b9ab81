#include "plan/machine.h"

#include <math.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "metric/builtin.h"

int machine_open(struct machine *machine, const struct plan_target *target, struct error *err)
{
	*machine = (struct machine){
		.target = target,
		.resolver = target->resolver,
		.remote = target->paths->cpuid || strcmp(target->paths->sysfs, "/sys") != 0,
	};
	return machine->resolver ? 0 : resolver_new(&machine->resolver, target->paths, err);
}

void machine_close(struct machine *machine)
{
	if (machine->target && !machine->target->resolver)
		resolver_free(machine->resolver);
}

enum level { THREADS, CORES, CLUSTERS, CACHES, NODES, DIES, SOCKETS, MACHINE };

static bool same_place(const struct cpu_location *a, const struct cpu_location *b, enum level level)
{
	if (level == THREADS || level == MACHINE)
		return level == MACHINE || a == b;
	if (a->socket != b->socket || level == SOCKETS)
		return a->socket == b->socket;
	if (level == NODES || level == CACHES)
		return level == NODES ? a->node == b->node : a->cache == b->cache;
	return a->die == b->die && (level == DIES || a->cluster == b->cluster) &&
	       (level != CORES || a->core == b->core);
}

static int count_places(const struct topology *topology, enum level level)
{
	int count = 0;

	cpuset_each(cpu, &topology->online) {
		int first = cpuset_next(&topology->online, 0);

		while (!same_place(&topology->cpus[first], &topology->cpus[cpu], level))
			first = cpuset_next(&topology->online, first + 1);
		count += first == cpu;
	}
	return count;
}

/* The one CPU of the mask that shares the place with cpu; -1 if there are none or several. */
static int reader_of(const struct topology *topology, const struct cpuset *mask, int cpu,
		     enum level level)
{
	int reader = -1;

	cpuset_each(other, mask) {
		if (!cpuset_has(&topology->online, other) ||
		    !same_place(&topology->cpus[other], &topology->cpus[cpu], level))
			continue;
		if (reader >= 0)
			return -1;
		reader = other;
	}
	return reader;
}

/* sysfs does not say what a PMU covers, but its mask has one CPU for each such place. */
bool machine_splits_uncore(const struct machine *machine, const struct pmu *pmu)
{
	const struct topology *topology = machine->target->topology;
	const struct cpuset *chosen = machine->target->cpus;

	for (enum level level = THREADS; chosen && level <= MACHINE; level++) {
		bool fits = true, split = false;

		cpuset_each(cpu, &topology->online) {
			int reader = reader_of(topology, &pmu->cpus, cpu, level);

			fits = reader >= 0;
			if (!fits)
				break;
			split |= cpuset_has(chosen, cpu) != cpuset_has(chosen, reader);
		}
		if (fits)
			return split;
	}
	return chosen != NULL;
}

int machine_sockets(const struct machine *machine)
{
	return count_places(machine->target->topology, SOCKETS);
}

bool machine_has_smt(const struct machine *machine)
{
	const struct topology *topology = machine->target->topology;
	int active;

	if (!file_read_int(&active, "%s/devices/system/cpu/smt/active",
			   machine->target->paths->sysfs))
		return active;
	return count_places(topology, CORES) < cpuset_count(&topology->online);
}

bool machine_has_watchdog(const struct machine *machine)
{
	int on = machine->remote;

	if (machine->target->watchdog != WATCHDOG_READ)
		return machine->target->watchdog == WATCHDOG_ON;
	if (!machine->remote)
		file_read_int(&on, "%s/sys/kernel/nmi_watchdog", machine->target->paths->procfs);
	return on;
}

/* CPUID tells only on recent Intel models, and seldom in a guest. */
static double measure_tsc_hz(void)
{
#ifdef __x86_64__
	struct timespec pause = timespec_of(10 * NS_PER_MS);
	uint64_t start = clock_ns(CLOCK_MONOTONIC_RAW), ticks = __builtin_ia32_rdtsc(), elapsed;

	nanosleep(&pause, NULL);
	elapsed = clock_ns(CLOCK_MONOTONIC_RAW) - start;
	return (double)(__builtin_ia32_rdtsc() - ticks) * 1e9 / (double)elapsed;
#else
	return NAN;
#endif
}

static double system_tsc_freq(struct machine *machine)
{
	if (machine->tsc_hz == 0)
		machine->tsc_hz = machine->remote ? NAN : measure_tsc_hz();
	return machine->tsc_hz;
}

static double slots(struct machine *machine)
{
	const struct pmus *pmus = resolver_pmus(machine->resolver);
	uint64_t width = 0;

	if (pmus->core_count)
		pmu_read_cap(&pmus->at[0], "slots", &width);
	width = width ?: (uint64_t)builtin_pipeline_width(resolver_cpuid(machine->resolver));
	return width ? (double)width : NAN;
}

static double has_pmem(struct machine *machine)
{
	char *path = xasprintf("%s/firmware/acpi/tables/NFIT", machine->target->paths->sysfs);
	bool found = access(path, F_OK) == 0;

	free(path);
	return found;
}

static double num_cpus(struct machine *machine)
{
	struct cpuset present = machine->target->topology->online;

	file_read_cpuset(&present, "%s/devices/system/cpu/present", machine->target->paths->sysfs);
	return cpuset_count(&present);
}

static double num_cpus_online(struct machine *machine)
{
	return cpuset_count(&machine->target->topology->online);
}

static double num_cores(struct machine *machine)
{
	return count_places(machine->target->topology, CORES);
}

static double num_dies(struct machine *machine)
{
	return count_places(machine->target->topology, DIES);
}

static double num_packages(struct machine *machine)
{
	return machine_sockets(machine);
}

static double smt_on(struct machine *machine)
{
	return machine_has_smt(machine);
}

/* A cgroup's counts leave out what the core's other thread did. */
static double core_wide(struct machine *machine)
{
	return !machine_has_smt(machine);
}

/* A cgroup is counted on CPUs, as by perf stat -a, and not by following its tasks. */
static double target_cpu(struct machine *machine)
{
	(void)machine;
	return 1;
}

int machine_literal(struct machine *machine, const char *name, bool one_socket, double *value,
		    struct error *err)
{
	static const struct {
		const char *name;
		double (*read)(struct machine *machine);
	} literals[] = {
		{ "num_cpus", num_cpus },	  { "num_cpus_online", num_cpus_online },
		{ "num_cores", num_cores },	  { "num_dies", num_dies },
		{ "num_packages", num_packages }, { "smt_on", smt_on },
		{ "core_wide", core_wide },	  { "slots", slots },
		{ "has_pmem", has_pmem },	  { "system_tsc_freq", system_tsc_freq },
		{ "target_cpu", target_cpu },
	};
	struct nearest nearest = { .typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(literals); i++) {
		if (strcasecmp(name, literals[i].name) == 0) {
			*value = literals[i].read(machine);
			if (one_socket && text_after(literals[i].name, "num_"))
				*value /= num_packages(machine);
			return 0;
		}
		nearest_offer(&nearest, literals[i].name);
	}
	return error_usage(err, "unknown literal '#%.80s'; %s", name,
			   nearest_hint(&nearest, "#", "metrics.md in the manual lists them").text);
}
