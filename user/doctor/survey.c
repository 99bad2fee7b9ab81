#include "doctor/survey.h"

#include <stdio.h>

#include "base/file.h"
#include "counting/perf.h"
#include "host/cpuid.h"
#include "host/pmu.h"
#include "host/steal.h"

enum { MAX_PMU_COUNTERS = 64 };

/* Grows a group of one event until the kernel refuses it. */
static void count_counters(struct pmu_survey *pmu, uint64_t config)
{
	struct plan_counter group[MAX_PMU_COUNTERS];

	for (int size = 1; size <= MAX_PMU_COUNTERS; size++) {
		enum trial_result result;
		int code;

		group[size - 1] = (struct plan_counter){ .attr = { .size = sizeof(group->attr),
								   .type = PERF_TYPE_HARDWARE,
								   .config = config } };
		result = perf_trial(group, size, pmu->cpu, &code);
		if (result == TRIAL_REFUSED)
			return;
		pmu->counters = size;
		if (result == TRIAL_RUNS)
			pmu->free = size;
	}
}

/* Of these CPUs the first that we may run on, or else the first; -1 if there is none. */
static int choose_cpu(const struct cpuset *cpus)
{
	struct cpuset allowed = { 0 };

	cpuset_get_affinity(&allowed);
	cpuset_and(&allowed, cpus);
	return cpuset_next(cpuset_count(&allowed) ? &allowed : cpus, 0);
}

static void try_pmu(struct pmu_survey *found, const struct pmu *pmu, bool hybrid,
		    const struct cpuset *online)
{
	uint64_t which = hybrid ? (uint64_t)pmu->type << 32 : 0;
	const struct perf_event_attr instructions = { .type = PERF_TYPE_HARDWARE,
						      .config =
							      which | PERF_COUNT_HW_INSTRUCTIONS };
	struct cpuset cpus = pmu->cpus;

	cpuset_and(&cpus, online);
	found->cpu = choose_cpu(&cpus);
	if (found->cpu < 0)
		return;
	/* Branches fit no fixed counter. Where Arm cannot count them, instructions fit none. */
	count_counters(found, which | PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
	if (!found->counters)
		count_counters(found, instructions.config);
	found->read_cost = read_cost_measure(&instructions, found->cpu);
}

static int survey_pmus(struct survey *survey, const struct host_paths *paths,
		       const struct cpuset *online, bool may_try, struct error *err)
{
	struct pmus pmus = { 0 };
	int ret = pmus_load(&pmus, paths->sysfs, err);

	for (size_t i = 0; ret == 0 && i < pmus.core_count; i++) {
		struct pmu_survey *found = vec_add(&survey->pmus);

		snprintf(found->name, sizeof(found->name), "%s", pmus.at[i].name);
		found->cpu = -1;
		if (may_try)
			try_pmu(found, &pmus.at[i], pmus.core_count > 1, online);
		if (found->read_cost.slow && survey->switch_rate == 0)
			survey->switch_rate = measure_switch_rate(paths);
	}
	pmus_free(&pmus);
	return ret;
}

/* Starts the default events as `stat` would, but on one CPU, and stops again. */
static void try_counting(struct survey *survey, const struct host_paths *paths,
			 struct topology *topology)
{
	struct cpuset one = { 0 };
	struct plan plan = { 0 };
	struct plan_target target = { paths, topology, &one, .trial = perf_trial };
	struct counting_setup setup = { .plan = &plan,
					.paths = paths,
					.mount = &survey->mount,
					.topology = topology,
					.tree = cgroup_tree_new(survey->mount.root_id),
					.cpus = &one,
					.max_overhead = SERVE_MAX_OVERHEAD };
	struct source *source = NULL;
	struct error err = { 0 };

	cpuset_add(&one, cpuset_next(&topology->online, 0));
	survey->tried_counting = true;
	if (plan_build(&plan, &(struct plan_request){ 0 }, &target, &err) ||
	    counting_open(&setup, &source, &err)) {
		survey->counting_error = err;
	} else {
		survey->read_path = counting_read_path(source);
		survey->reading_ns = counting_reading_cost(source, cpuset_next(&one, 0));
		source->close(source);
	}
	cgroup_tree_free(setup.tree);
	plan_free(&plan);
}

static void find_tickless_cpus(struct survey *survey, const char *sysfs,
			       const struct cpuset *online)
{
	file_read_cpuset(&survey->tickless, "%s/devices/system/cpu/nohz_full", sysfs);
	cpuset_and(&survey->tickless, online);
	survey->ticking = *online;
	cpuset_each(cpu, &survey->tickless)
		cpuset_remove(&survey->ticking, cpu);
}

int survey_take(struct survey *survey, const struct host_paths *paths, struct error *err)
{
	struct topology topology = { 0 };
	struct error refusal;
	bool privileged, has_btf, has_cgroups;
	int ret, smt = 0;

	*survey = (struct survey){ .privileges = privileges_read(),
				   .lockdown = lockdown_read(),
				   .nmi_watchdog = -1 };
	uname(&survey->system);
	survey->no_steal = steal_unsupported(hypervisor_read(), paths->procfs);
	file_read_int(&survey->nmi_watchdog, "%s/sys/kernel/nmi_watchdog", paths->procfs);
	privileged = privileges_judge(&survey->privileges, &refusal) == 0;
	has_btf = btf_check(&survey->btf_error) == 0;
	has_cgroups = cgroup_mount_find(&survey->mount, paths, &survey->mount_error) == 0;
	for (int stat = 0; has_cgroups && stat < CGROUP_STAT_COUNT; stat++)
		survey->unsupported[stat] = cgroup_stat_unsupported(&survey->mount, stat);

	ret = topology_load(&topology, paths->sysfs, err)
		      ?: survey_pmus(survey, paths, &topology.online, privileged, err);
	survey->cpu = choose_cpu(&topology.online);
	survey->cpus = cpuset_count(&topology.online);
	file_read_int(&smt, "%s/devices/system/cpu/smt/active", paths->sysfs);
	survey->has_smt = smt;
	survey->is_virtual = cpuid_is_virtual();
	find_tickless_cpus(survey, paths->sysfs, &topology.online);
	if (ret == 0 && privileged && has_btf && has_cgroups)
		try_counting(survey, paths, &topology);
	topology_free(&topology);
	return ret;
}

void survey_free(struct survey *survey)
{
	cgroup_mount_free(&survey->mount);
	vec_free(&survey->pmus);
}
