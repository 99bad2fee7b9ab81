/* The plan of every metric group in the catalogue, judged by Linux's driver for the modelled PMU.
 */
#include <fnmatch.h>

#include "counting/perf.h"
#include "metric/library.h"
#include "vm/x86.h"

struct judge {
	struct host_paths paths;
	struct topology topology;
	struct plan_target target;
	struct library library;
	size_t plans, groups, parted, faults;
};

/* A plan_trial_fn has no context. */
static size_t trials_passed, trials_failed;

static enum trial_result note_trial(const struct plan_counter *counters, size_t count, int cpu,
				    int *code)
{
	enum trial_result result = perf_trial(counters, count, cpu, code);

	trials_passed += result == TRIAL_RUNS;
	trials_failed += result != TRIAL_RUNS;
	return result;
}

#define fault(judge, ...) ((judge)->faults++, print_error(__VA_ARGS__))

/* The model has a core PMU and no other. */
static bool is_about_the_host(const char *reason)
{
	return fnmatch("@(it needs the PMU *|this machine has no event "
		       "@(power|cstate_*|uncore_*|cha*|imc*|arb|msr)/*)",
		       reason, FNM_EXTMATCH) == 0;
}

static bool needs_counter(const struct plan *plan, const struct plan_metric *metric,
			  const struct plan_counter *counter)
{
	for (size_t i = 0; i < metric->metric->value_operands; i++)
		if (metric->columns[i] == counter->column)
			return true;
	return strstr(plan->columns.at[counter->column].name, "slots") &&
	       counter->attr.config == 0x400;
}

/* Whether the metric is in several groups of this PMU, though the driver would run it as one. */
static bool is_parted_needlessly(struct judge *judge, const struct plan *plan,
				 const struct plan_metric *metric, const struct pmu *pmu)
{
	VEC(struct plan_counter) together = { 0 };
	size_t parts = 0;
	bool has_slots = false, runs;
	int code;

	for (size_t i = 0; i < metric->groups.len; i++) {
		const struct plan_group *group = &plan->groups.at[metric->groups.at[i]];

		if (strcmp(group->pmu, pmu->name) != 0)
			continue;
		parts++;
		vec_each(counter, &group->counters) {
			bool slots = strcmp(counter->counter, "fixed3") == 0;

			if (!needs_counter(plan, metric, counter) || (slots && has_slots))
				continue;
			vec_push(&together, *counter);
			if (slots) {
				together.at[together.len - 1] = together.at[0];
				together.at[0] = *counter;
			}
			has_slots |= slots;
		}
	}
	judge->parted += parts > 1;
	runs = parts > 1 && perf_trial(together.at, together.len, cpuset_next(&pmu->cpus, 0),
				       &code) == TRIAL_RUNS;
	vec_free(&together);
	return runs;
}

static bool vendor_allows_parting(struct judge *judge, const char *name)
{
	struct definitions found = { 0 };
	struct error err;
	bool allows = false;

	library_select(&judge->library, name, &found, &err);
	vec_each(definition, &found)
		allows |= (*definition)->constraint != METRIC_GROUPED;
	vec_free(&found);
	return allows;
}

/* Ours use the kernel's generic events, of which only a trial tells whether this CPU has them. */
static bool is_vendors(struct judge *judge, const char *name)
{
	struct definitions found = { 0 };
	struct error err;
	bool vendors = false;

	library_select(&judge->library, name, &found, &err);
	vec_each(definition, &found)
		vendors |= (*definition)->origin == METRIC_CATALOG;
	vec_free(&found);
	return vendors;
}

static void judge_metric(struct judge *judge, const struct plan *plan,
			 const struct plan_metric *metric)
{
	const struct pmus *pmus = resolver_pmus(judge->target.resolver);
	const char *name = metric->metric->name;

	if (metric->unsupported && !is_about_the_host(metric->unsupported))
		fault(judge, "%s: %s\n", name, metric->unsupported);
	if (metric->groups.len < 2 || vendor_allows_parting(judge, name))
		return;
	for (size_t i = 0; i < pmus->core_count; i++)
		if (is_parted_needlessly(judge, plan, metric, &pmus->at[i]))
			fault(judge, "%s would run as one group on %s\n", name, pmus->at[i].name);
}

/* The group, or the vendor's part of one that has metrics of ours too, as Default has. */
static void request_group(struct judge *judge, const char *group, struct strings *names)
{
	struct definitions found = { 0 };
	struct error err;

	library_select(&judge->library, group, &found, &err);
	vec_each(definition, &found)
		if ((*definition)->origin == METRIC_CATALOG)
			strings_add(names, (*definition)->name);
	if (names->len == found.len) {
		strings_free(names);
		strings_add(names, group);
	}
	vec_free(&found);
}

static void judge_plan(struct judge *judge, const char *group)
{
	struct plan_request request = { 0 };
	size_t failed = trials_failed;
	struct plan plan;
	struct error err;

	request_group(judge, group, &request.metrics);
	if (plan_build(&plan, &request, &judge->target, &err))
		fault(judge, "%s: %s\n", group, err.text);
	if (trials_failed > failed)
		fault(judge, "%s: the driver refused a group, or never ran it\n", group);
	vec_each(warning, &plan.warnings)
		fault(judge, "%s: %s\n", group, *warning);
	vec_each(metric, &plan.metrics)
		judge_metric(judge, &plan, metric);
	vec_each(each, &plan.groups)
		judge->groups += each->kind == GROUP_CORE;
	judge->plans++;
	plan_free(&plan);
	plan_request_free(&request);
}

static json_t *listed(struct live *t, const char *kind)
{
	struct run *list = run_ok(t, "cgperf list %s --format json " CATALOG, kind);

	return rows_of(list, list->out);
}

static void judge_open(struct judge *judge)
{
	const struct strings none = { 0 };
	struct error err;

	*judge = (struct judge){ .paths = HOST_PATHS_DEFAULT,
				 .target = { &judge->paths, &judge->topology,
					     .trial = note_trial } };
	judge->paths.catalog = CATALOG_DIRECTORY;
	assert_int_equal(topology_load(&judge->topology, "/sys", &err), 0);
	assert_int_equal(resolver_new(&judge->target.resolver, &judge->paths, &err), 0);
	assert_int_equal(library_open(&judge->library, judge->target.resolver, &none, &none, &err),
			 0);
}

static void judge_close(struct judge *judge)
{
	library_free(&judge->library);
	resolver_free(judge->target.resolver);
	topology_free(&judge->topology);
}

static void judge_all(struct live *t, const char *watchdog)
{
	json_t *groups = listed(t, "groups"), *group;
	struct judge judge;
	size_t i;

	write_file(t, watchdog, "/proc/sys/kernel/nmi_watchdog");
	judge_open(&judge);
	trials_passed = 0;
	json_array_foreach(groups, i, group)
		if (is_vendors(&judge, row_text(group, "name")))
			judge_plan(&judge, row_text(group, "name"));
	write_file(t, "1", "/proc/sys/kernel/nmi_watchdog");
	print_message("watchdog %s: %zu plans, %zu groups, %zu trials, %zu parted metrics\n",
		      watchdog, judge.plans, judge.groups, trials_passed, judge.parted);
	judge_close(&judge);
	assert_int_equal(judge.faults, 0);
	assert_true(judge.plans > 10 && trials_passed >= judge.plans / 2);
}

LIVE_TEST(every_plan_runs_beside_the_watchdog)
{
	judge_all(t, "1");
}

LIVE_TEST(every_plan_runs_without_the_watchdog)
{
	judge_all(t, "0");
}

static size_t count_without_value(struct live *t, const char *names, size_t wanted)
{
	struct run *stat = stat_start(t, CATALOG " -G $TREE/compute -M '%s'", names);
	size_t lacking = 0;
	json_t *metrics, *cell;
	const char *name;

	spin_one(t, 400, MIX_COMPUTE, 0);
	if (model_is("adl"))
		spin_one(t, 400, MIX_COMPUTE, 1);
	metrics = json_object_get(row_of(t, stat_stop(stat), MIX_COMPUTE), "metrics");
	assert_true(json_object_size(metrics) >= wanted);
	json_object_foreach(metrics, name, cell) {
		if (json_is_number(json_object_get(cell, "value")))
			continue;
		print_error("%s has no value: %s\n", name, row_text(cell, "status"));
		lacking++;
	}
	return lacking;
}

/* A hundred at a time, to stay below the limit on counters. */
LIVE_TEST(every_metric_that_the_host_supports_gets_a_value)
{
	json_t *metrics = listed(t, "metrics"), *metric;
	size_t i, all = 0, count = 0, lacking = 0;
	const char *names = "";
	struct judge judge;

	judge_open(&judge);
	json_array_foreach(metrics, i, metric) {
		const char *name = row_text(metric, "name");
		bool vendors = is_vendors(&judge, name);

		all += vendors;
		if (vendors && json_is_true(json_object_get(metric, "supported"))) {
			names = text(t, "%s,%s", names, name);
			count++;
		} else if (vendors && !is_about_the_host(row_text(metric, "reason"))) {
			print_error("%s: %s\n", name, row_text(metric, "reason"));
			lacking++;
		}
		if (*names && (count % 100 == 0 || i + 1 == json_array_size(metrics))) {
			lacking += count_without_value(t, names, (count - 1) % 100 + 1);
			names = "";
		}
	}
	judge_close(&judge);
	print_message("%zu of %zu metrics are supported\n", count, all);
	assert_int_equal(lacking, 0);
	assert_true(count > all / 2);
}

int main(void)
{
	const struct model_test tests[] = {
		{ ALL_MODELS, live_test(every_plan_runs_beside_the_watchdog) },
		{ ALL_MODELS, live_test(every_plan_runs_without_the_watchdog) },
		{ ALL_MODELS, live_test(every_metric_that_the_host_supports_gets_a_value) },
	};

	return run_model_tests(tests, ARRAY_SIZE(tests));
}
