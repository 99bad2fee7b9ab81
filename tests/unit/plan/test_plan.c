/* What is listed, what is implied, and how metrics find their columns. */
#include <stdio.h>

#include "plan/inventory.h"
#include "unit/planned.h"
#include "unit/scratch.h"
#include "unit/unit.h"

#define SOFTWARE "software{cpu-clock,context-switches,cpu-migrations,page-faults}"
#define RATES "context-switches/s cpu-migrations/s page-faults/s"

static void assert_refused(struct planned *p, const char *events, const char *metrics,
			   const char *message)
{
	assert_int_not_equal(planned_try(p, events, metrics), 0);
	assert_true(p->err.usage);
	if (!strstr(p->err.text, message))
		fail_msg("expected \"%s\" in: %s", message, p->err.text);
}

TEST(the_default_set_follows_the_machine)
{
	struct planned *p = planned_new(MODEL_NO_PMU);

	assert_string_equal(planned_groups(p, NULL, NULL), SOFTWARE);
	assert_string_equal(planned_metrics(p, &p->plan), "cpus " RATES);
	assert_int_equal(p->plan.warnings.len, 0);
	planned_free(p);

	p = planned_new(MODEL_SAPPHIRE);
	assert_string_equal(planned_groups(p, NULL, NULL), SOFTWARE " cpu{cycles,instructions}");
	assert_string_equal(planned_metrics(p, &p->plan),
			    "cpus ipc ghz " RATES " cycles/s instructions/s");
	assert_int_equal(p->plan.warnings.len, 0);
	assert_string_equal(p->plan.groups.at[1].counters.at[0].counter, "fixed1");
	assert_string_equal(p->plan.groups.at[1].counters.at[1].counter, "fixed0");
	planned_free(p);
}

TEST(events_that_take_no_hardware_counter_stay_out_of_hardware_groups)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	assert_string_equal(
		planned_groups(p, "{page-faults,cycles,msr/tsc/,duration_time,throttled-time}",
			       NULL),
		"software{page-faults} cpu{cycles} msr{msr/tsc/}");
	assert_int_equal(p->plan.warnings.len, 0);
	assert_int_equal(p->plan.groups.at[0].kind, GROUP_SOFTWARE);
	assert_int_equal(p->plan.groups.at[2].kind, GROUP_CORE);
	assert_int_equal(p->plan.columns.at[3].kind, COLUMN_DURATION);
	assert_int_equal(p->plan.columns.at[4].kind, COLUMN_CGROUP_FILE);
	planned_groups(p, "cpu-clock:u", NULL);
	assert_non_null(strstr(p->plan.warnings.at[0], "cpu-clock:u: "));
	planned_free(p);
}

TEST(a_name_is_one_column_and_two_names_are_two)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	assert_string_equal(planned_groups(p, "faults,FAULTS,page-faults,cycles:h,cycles:H", NULL),
			    "software{faults,page-faults} cpu{cycles:h,cycles:H}");
	assert_string_equal(planned_groups(p, "{cycles,branches},{cycles,branch-misses}", NULL),
			    "cpu{cycles,branches} cpu{cycles,branch-misses}");
	assert_string_equal(planned_listed(p, &p->plan), "cycles branches branch-misses");
	assert_refused(p, "cpu/event=1,name=a/,cpu/event=2,name=a/", NULL, "'a' is listed twice");
	planned_free(p);
}

TEST(the_most_events_are_planned_and_one_more_is_refused)
{
	struct planned *p = planned_new(MODEL_NO_PMU);

	for (int count = PLAN_MAX_COUNTERS; count <= PLAN_MAX_COUNTERS + 1; count++) {
		for (int i = 0; i < count; i++)
			vec_push(&p->request.events, xasprintf("software/config=2,name=e%d/", i));
		if (count > PLAN_MAX_COUNTERS) {
			assert_refused(p, NULL, NULL, "1024");
			break;
		}
		assert_int_equal(planned_try(p, NULL, NULL), 0);
		assert_int_equal(p->plan.groups.at[0].counters.len, count);
		assert_int_equal(planned_metric(&p->plan, "e1000/s")->columns[0], 1000);
	}
	planned_free(p);
}

TEST(cycles_and_instructions_share_a_group_however_they_are_typed)
{
	struct planned *p = planned_new(MODEL_ZEN4);
	const struct plan_metric *ipc;

	assert_string_equal(
		planned_groups(p, "instructions,r1,r2,r4,r5,r6,r7,cpu/event=0x76/", NULL),
		"cpu{cpu/event=0x76/,instructions,r1,r2,r4,r5} cpu{r6,r7}");
	ipc = planned_metric(&p->plan, "ipc");
	assert_int_equal(ipc->columns[0], 0);
	assert_int_equal(ipc->columns[1], 7);

	planned_groups(p, "instructions:u,cycles:u,cpu-clock", NULL);
	assert_string_equal(planned_metrics(p, &p->plan), "cpus ipc instructions:u/s cycles:u/s");
	planned_groups(p, "instructions:u,cycles:k", NULL);
	assert_string_equal(planned_metrics(p, &p->plan), "instructions:u/s cycles:k/s");
	planned_groups(p, "{instructions,cycles}:u,{instructions,cycles}:k", NULL);
	assert_int_equal(planned_metric(&p->plan, "ipc:u")->columns[0], 0);
	assert_int_equal(planned_metric(&p->plan, "ipc:k")->columns[0], 2);
	planned_free(p);
}

TEST(metrics_use_listed_columns_and_are_not_implied_again)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	assert_string_equal(
		planned_groups(p, "task-clock,cpu-cycles,instructions", " GHz, IPC,ipc,"),
		"software{task-clock} cpu{cpu-cycles,instructions}");
	assert_string_equal(planned_metrics(p, &p->plan),
			    "ghz ipc cpus cpu-cycles/s instructions/s");
	assert_false(planned_metric(&p->plan, "ipc")->implied);
	assert_int_equal(planned_metric(&p->plan, "ghz")->columns[0], 1);
	assert_int_equal(planned_metric(&p->plan, "ghz")->columns[1], 0);
	planned_free(p);
}

TEST(what_the_machine_lacks_is_no_error_and_takes_no_counter)
{
	struct planned *p = planned_new(MODEL_NO_PMU);

	p->request.topdown_level = 1;
	assert_string_equal(planned_groups(p, NULL, "ghz,llc_mpki"), "");
	assert_int_equal(p->plan.metrics.len, 6);
	vec_each(metric, &p->plan.metrics)
		assert_non_null(metric->unsupported);

	assert_string_equal(planned_groups(p, "cycles,cpu-clock", NULL), "software{cpu-clock}");
	assert_string_equal(planned_metrics(p, &p->plan), "cpus ghz");
	assert_non_null(p->plan.columns.at[0].unsupported);
	planned_free(p);

	p = planned_new(MODEL_ZEN3);
	assert_string_equal(planned_groups(p, NULL, "TopdownL1"), "");
	planned_free(p);
}

TEST(users_define_metrics_over_events_metrics_and_their_own_names)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	scratch_write(p->root, "half = ipc / 2\nunused = branches\n", "mine");
	vec_push(&p->request.metric_files, xasprintf("%s/mine", p->root));
	strings_add(&p->request.definitions, "x = half + page-faults - mine");
	assert_string_equal(planned_groups(p, "cpu/event=0x51,name=mine/", NULL),
			    "software{page-faults} cpu{instructions,cycles,mine}");
	assert_string_equal(planned_metrics(p, &p->plan), "x mine/s");
	vec_push(&p->request.metric_files, xasprintf("%s/mine", p->root));
	planned_groups(p, NULL, NULL);
	assert_string_equal(planned_metrics(p, &p->plan), "half unused");

	strings_add(&p->request.definitions, "x=1 + instrucions");
	assert_refused(p, NULL, NULL, "metric 'x', column 5: ");
	assert_non_null(strstr(p->err.text, "did you mean"));
	strings_add(&p->request.definitions, "x=#smt");
	assert_refused(p, NULL, NULL, "did you mean '#smt_on'");
	assert_refused(p, NULL, "llc_mkpi", "did you mean 'llc_mpki'");
	assert_refused(p, NULL, "TopdwnL2", "did you mean 'TopdownL2'");
	assert_refused(p, NULL, " , ", "names no metric");
	assert_refused(p, NULL, "cycles", "ask for it with -e");
	assert_refused(p, "cycles,ipc", NULL, "ask for it with -M");
	strings_add(&p->request.definitions, "faults=faults / 1000");
	assert_string_equal(planned_groups(p, NULL, NULL), "software{faults}");
	p->request.topdown_level = 3;
	assert_refused(p, NULL, NULL, "no deeper than level 2");
	planned_free(p);
}

TEST(literals_describe_the_machine)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	strings_add(
		&p->request.definitions,
		"x=#num_cpus * 1e5 + #num_cpus_online * 1e4 + #num_cores * 1e3 + #num_dies * 100"
		" + #num_packages * 10 + #SMT_on + #core_wide + #has_pmem");
	planned_groups(p, NULL, NULL);
	assert_float_equal(metric_evaluate(p->plan.metrics.at[0].metric, NULL).value, 884221, 0);
	planned_free(p);
}

TEST(optional_events_never_add_to_the_multiplexing)
{
	struct planned *p = planned_new(MODEL_ZEN4);

	strings_add(&p->request.optional_events, "nonsense");
	strings_add(&p->request.optional_events, "branches");
	strings_add(&p->request.optional_events, "cycles");
	strings_add(&p->request.optional_metrics, "TopdownL1");
	strings_add(&p->request.optional_metrics, "cache_mpki");
	assert_string_equal(planned_groups(p, "cycles", NULL),
			    "cpu{cache-misses,instructions,cycles,branches}");
	assert_string_equal(planned_metrics(p, &p->plan), "cache_mpki cycles/s branches/s");
	planned_free(p);

	p = planned_new(MODEL_NO_PMU);
	strings_add(&p->request.optional_events, "branches");
	strings_add(&p->request.optional_metrics, "TopdownL1");
	strings_add(&p->request.optional_metrics, "throttled");
	planned_groups(p, NULL, NULL);
	assert_string_equal(planned_metrics(p, &p->plan), "throttled cpus " RATES);
	assert_int_equal(columns_find(&p->plan.columns, "branches"), -1);
	planned_free(p);
}

static int plan_query(struct planned *p, struct plan *plan, const char *events, const char *metrics)
{
	struct plan_request request = { 0 };
	int ret;

	if (events)
		strings_add(&request.events, events);
	if (metrics)
		strings_add(&request.metrics, metrics);
	plan_free(plan);
	ret = plan_over_columns(plan, &request, &p->target, &p->plan.columns, &p->err);
	plan_request_free(&request);
	return ret;
}

TEST(a_client_plans_over_the_columns_of_a_collector)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);
	struct plan plan = { 0 };

	planned_groups(p, "task-clock,page-faults,cpu/event=0x51,name=mine/", "ipc");
	assert_int_equal(plan_query(p, &plan, NULL, NULL), 0);
	assert_string_equal(planned_listed(p, &plan), "task-clock page-faults mine");
	assert_string_equal(planned_metrics(p, &plan), "cpus page-faults/s mine/s");
	assert_int_equal(plan.columns.len, p->plan.columns.len);
	assert_int_equal(plan.groups.len, 0);

	assert_int_equal(plan_query(p, &plan, "{faults, MINE}", "ghz"), 0);
	assert_string_equal(planned_listed(p, &plan), "faults MINE");
	assert_int_equal(plan.metrics.at[0].columns[0], columns_find(&plan.columns, "cycles"));
	assert_int_equal(plan.metrics.at[0].columns[1], 0);

	assert_int_not_equal(plan_query(p, &plan, "cs", NULL), 0);
	assert_non_null(
		strstr(p->err.text, "not count 'cs'; it has task-clock, page-faults, mine"));
	assert_int_not_equal(plan_query(p, &plan, NULL, "branch_mpki"), 0);
	assert_non_null(strstr(p->err.text, "'branch-misses', which is needed by branch_mpki"));
	plan_free(&plan);
	planned_free(p);
}

/* Without a catalogue, the collector's names for these events mean nothing to the client. */
TEST(a_client_finds_the_events_that_built_in_topdown_names)
{
	struct planned *p = planned_new(MODEL_ZEN4);
	struct plan plan = { 0 };

	planned_groups(p, NULL, "TopdownL1");
	assert_int_equal(plan_query(p, &plan, NULL, "retiring"), 0);
	assert_int_equal(plan.metrics.at[0].columns[0], columns_find(&plan.columns, "ex_ret_ops"));
	plan_free(&plan);
	planned_free(p);
}

TEST(the_inventory_says_what_works)
{
	struct planned *p = planned_new(MODEL_NO_PMU);
	struct inventory inventory;

	assert_int_equal(inventory_build(&inventory, &p->request, &p->target, &p->err), 0);
	assert_string_equal(inventory.at[0].name, "cpus");
	assert_string_equal(inventory.at[0].groups.at[0], "Basic");
	assert_null(inventory.at[0].unsupported);
	assert_string_equal(inventory.at[inventory.len - 1].name, "l1_prefetch_miss_rate");
	assert_string_equal(inventory.at[inventory.len - 1].unit, "%");
	assert_non_null(inventory.at[inventory.len - 1].unsupported);
	inventory_free(&inventory);
	planned_free(p);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_set_follows_the_machine),
		cmocka_unit_test(events_that_take_no_hardware_counter_stay_out_of_hardware_groups),
		cmocka_unit_test(a_name_is_one_column_and_two_names_are_two),
		cmocka_unit_test(the_most_events_are_planned_and_one_more_is_refused),
		cmocka_unit_test(cycles_and_instructions_share_a_group_however_they_are_typed),
		cmocka_unit_test(metrics_use_listed_columns_and_are_not_implied_again),
		cmocka_unit_test(what_the_machine_lacks_is_no_error_and_takes_no_counter),
		cmocka_unit_test(users_define_metrics_over_events_metrics_and_their_own_names),
		cmocka_unit_test(literals_describe_the_machine),
		cmocka_unit_test(optional_events_never_add_to_the_multiplexing),
		cmocka_unit_test(a_client_plans_over_the_columns_of_a_collector),
		cmocka_unit_test(a_client_finds_the_events_that_built_in_topdown_names),
		cmocka_unit_test(the_inventory_says_what_works),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
