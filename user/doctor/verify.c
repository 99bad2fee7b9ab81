#include "doctor/verify.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>

#include "counting/perf.h"
#include "doctor/shared_core.h"
#include "host/cpuid.h"

enum test { TEST_SOFTWARE, TEST_HARDWARE, TEST_MULTIPLEXED, TEST_TOPDOWN };

static const char *const test_names[] = { "software", "hardware", "multiplexed", "top-down" };

/*
 * A scaled count is right only if the rate is the same while its group is off the counters. A busy
 * SMT sibling makes that untrue by up to a tenth in one run, and four runs halve the error.
 */
enum { MULTIPLEXED_RUNS = 4 };

struct verifier {
	struct verification *result;
	struct side_by_side_setup setup;
	struct test_tasks tasks;
	int counters; /* general ones, on setup.cpu */
};

/*
 * Only user mode is compared: in the kernel the sides read at different points of each switch.
 * For multiplexing, cgperf has more copies of one event than fit, and the kernel one that is
 * pinned.
 */
static void fill_request(struct plan_request *request, enum test test, enum side side, int counters)
{
	if (test == TEST_SOFTWARE)
		strings_add(&request->events, "cpu-clock,context-switches,page-faults");
	if (test == TEST_HARDWARE)
		strings_add(&request->events, "instructions:u,cycles:u");
	if (test == TEST_MULTIPLEXED && side == SIDE_KERNEL)
		strings_add(&request->events, "instructions:uD");
	if (test == TEST_TOPDOWN)
		request->topdown_level = 1;
	if (test != TEST_MULTIPLEXED || side == SIDE_KERNEL)
		return;
	/* Small groups, which can run beside the kernel's event. */
	for (int i = 1; i <= counters + 2; i += 2)
		vec_push(&request->events, xasprintf("{instructions/name=instructions.%d/u,"
						     "instructions/name=instructions.%d/u}",
						     i, i + 1));
}

static int build_plan(struct plan *plan, const struct verifier *verifier, enum test test,
		      enum side side, struct error *err)
{
	struct cpuset one = { 0 };
	const struct plan_target target = { verifier->setup.paths, verifier->setup.topology, &one,
					    .trial = perf_trial };
	struct plan_request request = { 0 };
	int ret;

	cpuset_add(&one, verifier->setup.cpu);
	fill_request(&request, test, side, verifier->counters);
	ret = plan_build(plan, &request, &target, err);
	plan_request_free(&request);
	return ret;
}

static const char *why_unsupported(const struct plan *plan)
{
	vec_each(column, &plan->columns)
		if (column->unsupported)
			return column->unsupported;
	return NULL;
}

/* The copy that is furthest from the kernel's count stands for all. */
static size_t worst_copy(const struct side_by_side *both, int task)
{
	const struct count *counts = both->counts[SIDE_CGPERF][task];
	double right = (double)both->counts[SIDE_KERNEL][task][0].value;
	const struct columns *columns = &both->plans[SIDE_CGPERF].columns;
	size_t worst = 0;

	for (size_t i = 0; i < columns->len && columns->at[i].listed; i++)
		if (fabs((double)counts[i].value - right) >
		    fabs((double)counts[worst].value - right))
			worst = i;
	return worst;
}

static void compare(const struct verifier *verifier, enum test test,
		    const struct side_by_side *both, int task)
{
	const struct comparison like = { test_names[test], verifier->tasks.at[task].name,
					 .cpu = verifier->setup.cpu };
	struct comparisons *all = &verifier->result->comparisons;

	if (test == TEST_TOPDOWN) {
		compare_topdown(all, &like, both, task);
	} else if (test == TEST_MULTIPLEXED) {
		compare_column(all, &like, both, task, (size_t[]){ worst_copy(both, task), 0 });
	} else {
		for (size_t i = 0; i < both->plans[SIDE_CGPERF].columns.len; i++)
			if (both->plans[SIDE_CGPERF].columns.at[i].listed)
				compare_column(all, &like, both, task, (size_t[]){ i, i });
	}
}

static int run_test(struct verifier *verifier, enum test test, struct error *err)
{
	struct side_by_side both = { 0 };
	const char *lacking = NULL;
	int ret = 0;

	for (int side = 0; side < SIDES && !ret; side++) {
		ret = build_plan(&both.plans[side], verifier, test, side, err);
		lacking = lacking ?: why_unsupported(&both.plans[side]);
	}
	verifier->setup.runs = test == TEST_MULTIPLEXED ? MULTIPLEXED_RUNS : 1;
	verifier->setup.with_faults = test == TEST_SOFTWARE;
	if (!ret && lacking)
		vec_push(&verifier->result->skipped, xasprintf("%s on CPU %d: %s", test_names[test],
							       verifier->setup.cpu, lacking));
	else if (!ret)
		ret = side_by_side_count(&both, &verifier->setup, &verifier->tasks, err);
	for (int task = 0; !ret && !lacking && task < TEST_TASKS; task++)
		compare(verifier, test, &both, task);
	side_by_side_free(&both);
	return ret;
}

static int run_tests(struct verifier *verifier, int cpu, enum test first, enum test last,
		     struct error *err)
{
	int ret = test_tasks_start(&verifier->tasks, verifier->setup.mount, cpu, err);

	verifier->setup.cpu = cpu;
	for (enum test test = first; test <= last && !ret; test++)
		ret = run_test(verifier, test, err);
	test_tasks_stop(&verifier->tasks);
	return ret;
}

static int run_on_each_pmu(struct verifier *verifier, const struct survey *survey,
			   struct error *err)
{
	int ret = run_tests(verifier, survey->cpu, TEST_SOFTWARE, TEST_SOFTWARE, err);

	if (!survey->pmus.len)
		strings_add(&verifier->result->skipped, "hardware events: this host has no PMU");
	vec_each(pmu, &survey->pmus) {
		verifier->counters = pmu->counters;
		if (pmu->cpu < 0)
			vec_push(&verifier->result->skipped,
				 xasprintf("%s: none of its CPUs is online", pmu->name));
		else if (!ret)
			ret = run_tests(verifier, pmu->cpu, TEST_HARDWARE, TEST_TOPDOWN, err)
				      ?: verify_shared_core(&verifier->result->comparisons,
							    &verifier->result->skipped,
							    &verifier->setup, err);
	}
	return ret;
}

int verify(struct verification *result, const struct survey *survey, const struct host_paths *paths,
	   struct error *err)
{
	struct topology topology = { 0 };
	struct verifier verifier = { .result = result,
				     .setup = { paths, &survey->mount, .topology = &topology } };
	struct cpuid id;
	sigset_t all, before;
	int ret;

	*result = (struct verification){ 0 };
	ret = topology_load(&topology, paths->sysfs, err)
		      ?: cpuid_read(&id, paths, survey->cpu, err);
	if (!ret) {
		snprintf(result->cpuid, sizeof(result->cpuid), "%s", id.text);
		/* A signal waits these few seconds, so that no scratch cgroup is left behind. */
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, &before);
		ret = run_on_each_pmu(&verifier, survey, err);
		sigprocmask(SIG_SETMASK, &before, NULL);
	}
	topology_free(&topology);
	return ret ? error_prefix(err, ret, "cannot verify") : 0;
}

void verification_free(struct verification *result)
{
	comparisons_free(&result->comparisons);
	strings_free(&result->skipped);
}
