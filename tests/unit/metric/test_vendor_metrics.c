/* What vendors' metric files contain, up to those of Linux 7.3. The formulas here are made up. */
#include <math.h>

#include "unit/planned.h"
#include "unit/scratch.h"
#include "unit/unit.h"
#include "unit/warnings.h"

/* The text has ' for ". */
static void put_json(struct planned *p, const char *path, const char *text)
{
	char *json = xstrdup(text);

	for (char *at = json; (at = strchr(at, '\''));)
		*at = '"';
	scratch_write(p->root, json, "%s", path);
	free(json);
}

/* Its value if its events count 1000, 10, 10... in the order in which they are named. */
static double value_of(const struct planned *p, const char *name)
{
	const struct plan_metric *metric = planned_metric(&p->plan, name);

	if (metric->unsupported)
		fail_msg("%s: %s", name, metric->unsupported);
	return metric_evaluate(metric->metric, (double[]){ 1000, 10, 10, 10 }).value;
}

TEST(a_retire_latency_is_the_catalogues_mean)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	put_json(
		p, "catalog/x86/model/all.json",
		"[{'EventName': 'HIT', 'EventCode': '1', 'RetirementLatencyMean': 12.5},"
		" {'EventName': 'MISS', 'EventCode': '2'},"
		" {'MetricName': 'hits', 'MetricExpr': 'HIT * HIT:R / cycles'},"
		" {'MetricName': 'slashed', 'MetricExpr': 'cpu@HIT@ * min(cpu@HIT@R, 99)'},"
		" {'MetricName': 'known', 'MetricExpr': 'HIT * (HIT:R if 0 < HIT:R else 7)'},"
		" {'MetricName': 'fixed', 'MetricExpr': 'MISS * (MISS:R if 0 < MISS:R else 7)'},"
		" {'MetricName': 'mirrored', 'MetricExpr': 'MISS * (MISS:R if MISS:R > 0 else 7)'},"
		" {'MetricName': 'misses', 'MetricExpr': 'MISS * MISS:R'}]");
	assert_string_equal(planned_groups(p, NULL, "hits"), "cpu{HIT,cycles}");
	assert_float_equal(value_of(p, "hits"), 1250, 0);
	planned_groups(p, NULL, "slashed,known");
	assert_float_equal(value_of(p, "slashed"), 12500, 0);
	assert_float_equal(value_of(p, "known"), 12500, 0);
	assert_int_equal(warnings_with(&p->plan.warnings, "mean retire latencies"), 1);

	planned_groups(p, NULL, "fixed,mirrored,misses");
	assert_float_equal(value_of(p, "fixed"), 7000, 0);
	assert_float_equal(value_of(p, "mirrored"), 7000, 0);
	assert_non_null(strstr(planned_metric(&p->plan, "misses")->unsupported, "for this CPU"));
	assert_int_equal(warnings_with(&p->plan.warnings, "mean retire latencies"), 0);
	planned_free(p);
}

TEST(target_cpu_and_the_tool_pmu)
{
	struct planned *p = planned_new(MODEL_NO_PMU);

	strings_add(&p->request.definitions, "a=(software@cpu\\-clock\\,name\\=cpu\\-clock@ if "
					     "#target_cpu else cs) / tool@duration_time@");
	assert_string_equal(planned_groups(p, NULL, NULL), "software{cpu-clock}");
	assert_float_equal(value_of(p, "a"), 100, 0);
	planned_free(p);
}

TEST(perfs_default_metrics_are_known_unless_the_vendor_has_the_name)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	planned_groups(p, NULL, "Default,Default2,Default3,Default4");
	assert_int_equal(p->plan.metrics.len, 17);
	vec_each(metric, &p->plan.metrics)
		assert_null(metric->unsupported);
	assert_float_equal(value_of(p, "insn_per_cycle"), 100, 0);
	assert_float_equal(value_of(p, "cycles_frequency"), 100, 0);
	assert_float_equal(value_of(p, "cs_per_second"), 1e11, 0);
	assert_float_equal(value_of(p, "branch_frequency"), 1e5, 1e-3);
	assert_float_equal(value_of(p, "dtlb_miss_rate"), 1e4, 0);

	put_json(p, "catalog/x86/model/all.json",
		 "[{'MetricName': 'dtlb_miss_rate', 'MetricExpr': '5'}]");
	planned_groups(p, NULL, "dtlb_miss_rate");
	assert_float_equal(value_of(p, "dtlb_miss_rate"), 5, 0);
	planned_free(p);
}

/* The machine has two sockets of two cores, and an uncore row is one socket. */
TEST(in_a_vendors_uncore_metric_the_machine_is_one_socket)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	put_json(p, "catalog/x86/model/all.json",
		 "[{'MetricName': 'box', 'MetricExpr': 'dclk / (source_count(dclk) * "
		 "#num_packages)'},"
		 " {'MetricName': 'slice', 'MetricExpr': 'dclk / #num_cores'},"
		 " {'MetricName': 'core', 'MetricExpr': 'cycles / #num_cores'}]");
	planned_groups(p, NULL, "box,slice,core");
	assert_float_equal(value_of(p, "box"), 1000, 0);
	assert_float_equal(value_of(p, "slice"), 500, 0);
	assert_float_equal(value_of(p, "core"), 250, 0);
	planned_free(p);
}

/* Each socket has two L3 caches here, and each cache a counter. */
TEST(aggr_nr_is_the_number_of_counters_in_a_sockets_row)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	scratch_write(p->root, "30", "bus/event_source/devices/amd_l3/type");
	scratch_write(p->root, "0-3", "bus/event_source/devices/amd_l3/cpumask");
	scratch_write(p->root, "config=1", "bus/event_source/devices/amd_l3/events/ticks");
	put_json(p, "catalog/x86/model/all.json",
		 "[{'MetricName': 'box', 'MetricExpr': 'dclk / aggr_nr(dclk)'},"
		 " {'MetricName': 'cache', 'MetricExpr': 'ticks / aggr_nr(ticks)'}]");
	planned_groups(p, NULL, "box,cache");
	assert_float_equal(value_of(p, "box"), 1000, 0);
	assert_float_equal(value_of(p, "cache"), 500, 0);
	strings_add(&p->request.definitions, "a=aggr_nr(cycles)");
	assert_int_not_equal(planned_try(p, NULL, NULL), 0);
	assert_non_null(strstr(p->err.text, "expected an uncore event"));
	planned_free(p);
}

static int plan_file(struct planned *p, const char *metrics)
{
	vec_push(&p->request.metric_files, xasprintf("%s/file", p->root));
	return planned_try(p, NULL, metrics);
}

TEST(one_bad_metric_in_a_vendors_file_leaves_the_others_working)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	put_json(p, "file",
		 "[{'MetricName': 'a', 'MetricExpr': 'NOT.HERE / cycles', 'MetricGroup': 'G'},"
		 " {'EventName': 'AN.EVENT', 'EventCode': '1'},"
		 " {'MetricName': 'b', 'MetricExpr': 'cpu_atom@cycles@', 'Unit': 'cpu_atom'},"
		 " {'MetricName': 'b', 'MetricExpr': 'cycles / instructions', 'MetricGroup': 'G', "
		 "'Unit': 'cpu_core'},"
		 " {'MetricName': 'c_%', 'MetricExpr': 'newer(cycles)'}]");
	assert_int_equal(plan_file(p, NULL), 0);
	assert_string_equal(planned_metrics(p, &p->plan), "a b c_%");
	assert_float_equal(value_of(p, "b"), 100, 0);
	assert_non_null(strstr(planned_metric(&p->plan, "a")->unsupported, "NOT.HERE"));
	assert_non_null(strstr(planned_metric(&p->plan, "c_%")->unsupported, "unknown function"));
	assert_int_equal(plan_file(p, "G"), 0);
	assert_string_equal(planned_metrics(p, &p->plan), "a b");

	assert_int_not_equal(plan_file(p, "a"), 0);
	assert_non_null(strstr(p->err.text, "NOT.HERE"));
	scratch_write(p->root, "a = NOT.HERE\nb = cycles\n", "file");
	assert_int_not_equal(plan_file(p, NULL), 0);
	planned_free(p);
}

TEST(an_unknown_standard_event_in_the_catalogue_leaves_the_others_working)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	put_json(p, "catalog/x86/model/all.json",
		 "[{'ArchStdEvent': 'NEWER'}, {'EventName': 'HIT', 'EventCode': '1'},"
		 " {'MetricName': 'a', 'MetricExpr': 'NEWER', 'MetricGroup': 'G'},"
		 " {'MetricName': 'b', 'MetricExpr': 'HIT', 'MetricGroup': 'G'},"
		 " {'MetricName': 'c', 'MetricExpr': '#newer', 'MetricGroup': 'G'}]");
	assert_string_equal(planned_groups(p, NULL, "G"), "cpu{HIT}");
	assert_string_equal(planned_metric(&p->plan, "a")->unsupported,
			    "this machine has no event NEWER");
	assert_non_null(strstr(planned_metric(&p->plan, "c")->unsupported, "#newer"));
	planned_free(p);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_retire_latency_is_the_catalogues_mean),
		cmocka_unit_test(target_cpu_and_the_tool_pmu),
		cmocka_unit_test(perfs_default_metrics_are_known_unless_the_vendor_has_the_name),
		cmocka_unit_test(in_a_vendors_uncore_metric_the_machine_is_one_socket),
		cmocka_unit_test(aggr_nr_is_the_number_of_counters_in_a_sockets_row),
		cmocka_unit_test(one_bad_metric_in_a_vendors_file_leaves_the_others_working),
		cmocka_unit_test(
			an_unknown_standard_event_in_the_catalogue_leaves_the_others_working),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
