#include "vm/x86.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static const char *const cgroups[MIXES] = { [MIX_COMPUTE] = "compute", [MIX_MEMORY] = "memory" };

bool model_is(const char *names)
{
	return strstr(names, getenv("GUEST_PMU") ?: "none");
}

static const char *task(struct live *t, enum mix mix, int cpu)
{
	const char *directory = text(t, "%s/%s", t->dir, cgroups[mix]);

	if (access(directory, F_OK))
		make_cgroup(t, "%s", cgroups[mix]);
	return text(t, "%s %d %d", directory, mix, cpu);
}

void spin_both(struct live *t, int ms, int compute_cpu, int memory_cpu)
{
	run_ok(t, "cgpmu spin %d %s %s", ms, task(t, MIX_COMPUTE, compute_cpu),
	       task(t, MIX_MEMORY, memory_cpu));
}

void spin_one(struct live *t, int ms, enum mix mix, int cpu)
{
	run_ok(t, "cgpmu spin %d %s", ms, task(t, mix, cpu));
}

json_t *row_of(struct live *t, const json_t *rows, enum mix mix)
{
	return row_in(t, rows, cgroups[mix]);
}

double cycles_of(struct live *t, enum mix mix, int least_ms)
{
	const char *stat = keep(t, file_read("%s/%s/cpu.stat", t->dir, cgroups[mix]));
	double ms = atof(text_after(stat, "usage_usec ")) / 1000;

	print_message("%s ran for %.1f ms\n", cgroups[mix], ms);
	assert_true(ms >= least_ms);
	return ms * CYCLES_PER_MS;
}

void assert_level1(const json_t *row, enum mix mix, double points)
{
	assert_shares(row, mixes[mix].shares, points);
}

void assert_shares(const json_t *row, const double *shares, double points)
{
	static const char *const parts[] = { "retiring", "bad_speculation", "frontend_bound",
					     "backend_bound" };
	double sum = 0;

	for (enum share share = RETIRING; share <= BACKEND_BOUND; share++) {
		char *name = xasprintf("%s%s", model_is("zen") ? "" : "tma_", parts[share]);
		double value = number_of(metric_of(row, name));

		print_message("%s is %.2f%%\n", name, value);
		free(name);
		assert_near(value, 100 * shares[share], points);
		sum += value;
	}
	assert_near(sum, 100, points);
}

json_t *plan_of(struct live *t, const char *options)
{
	struct run *plan = run_ok(t, "cgperf plan --format json %s", options);

	return json_array_get(rows_of(plan, plan->out), 0);
}

size_t groups_on(const json_t *plan, const char *pmu)
{
	size_t i, count = 0;
	json_t *group;

	json_array_foreach(json_object_get(plan, "groups"), i, group)
		count += strcmp(row_text(group, "pmu"), pmu) == 0;
	return count;
}

int run_model_tests(const struct model_test *tests, size_t count)
{
	VEC(struct CMUnitTest) chosen = { 0 };
	int failed;

	require_guest();
	live_prepare();
	for (size_t i = 0; i < count; i++)
		if (model_is(tests[i].models))
			vec_push(&chosen, tests[i].test);
	failed = _cmocka_run_group_tests("tests", chosen.at, chosen.len, NULL, NULL);
	vec_free(&chosen);
	return failed;
}
