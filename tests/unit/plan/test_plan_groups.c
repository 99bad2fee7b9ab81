/* Which events share a group: counters, top-down, uncore, hybrid CPUs and trial opens. */
#include <errno.h>
#include <stdio.h>

#include "unit/planned.h"
#include "unit/scratch.h"
#include "unit/unit.h"

#define DCLK "uncore_imc_free_running_0/dclk/"
#define LEVEL1 "topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound"
#define EVENT(name, code, counters, more)                                                          \
	"{\"EventName\":\"" name "\",\"EventCode\":\"" code "\",\"Counter\":\"" counters "\"" more \
	"},"
#define ALL "0,1,2,3,4,5,6,7"
#define MSR(index, value) ",\"UMask\":\"1\",\"MSRIndex\":\"" index "\",\"MSRValue\":\"" value "\""

static struct planned *with_catalog(void)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	/* clang-format off */
	scratch_write(p->root, "["
		EVENT("a", "0xa1", ALL, "") EVENT("b", "0xa2", ALL, "") EVENT("c", "0xa3", ALL, "")
		EVENT("d", "0xa4", ALL, "") EVENT("e", "0xa5", ALL, "")
		EVENT("low1", "0x11", "0,1,2,3", "") EVENT("low2", "0x12", "0,1,2,3", "")
		EVENT("low3", "0x13", "0,1,2,3", "") EVENT("low4", "0x14", "0,1,2,3", "")
		EVENT("low5", "0x15", "0,1,2,3", "")
		EVENT("left", "0x21", "0,1", "") EVENT("ends", "0x22", "0,2", "")
		EVENT("right", "0x23", "2", "") 
		EVENT("ocr1", "0x2a", "0,1,2,3", MSR("0x1a6,0x1a7", "1"))
		EVENT("ocr2", "0x2a", "0,1,2,3", MSR("0x1a6,0x1a7", "2"))
		EVENT("ocr3", "0x2a", "0,1,2,3", MSR("0x1a6,0x1a7", "3"))
		EVENT("ocr1b", "0x2a", "0,1,2,3", MSR("0x1a6,0x1a7", "1"))
		EVENT("fe1", "0xc6", ALL, MSR("0x3F7", "1")) EVENT("fe2", "0xc6", ALL, MSR("0x3F7", "2"))
		"{\"MetricName\":\"ab\",\"MetricExpr\":\"a / b\",\"MetricGroup\":\"G\","
		 "\"MetricThreshold\":\"ab > 1 & e > 0\"},"
		"{\"MetricName\":\"lows\",\"MetricExpr\":\"low1 + low2 + low3 + a\",\"MetricGroup\":\"G\"},"
		"{\"MetricName\":\"rest\",\"MetricExpr\":\"low3 + low4 + low5\",\"MetricGroup\":\"G\"},"
		"{\"MetricName\":\"free\",\"MetricExpr\":\"low4 + low5\","
		 "\"MetricConstraint\":\"NO_GROUP_EVENTS_NMI\"},"
		"{\"MetricName\":\"huge\",\"MetricExpr\":\"lows + rest + tma_x\"},"
		"{\"MetricName\":\"tma_x\",\"MetricExpr\":"
		 "\"topdown\\\\-retiring / topdown\\\\-be\\\\-bound\"},"
		"{\"MetricName\":\"absent\",\"MetricExpr\":\"a / no.such\"}]",
		"catalog/x86/model/all.json");
	/* clang-format on */
	return p;
}

static void assert_one_warning(struct planned *p, const char *words)
{
	assert_int_equal(p->plan.warnings.len, 1);
	if (!strstr(p->plan.warnings.at[0], words))
		fail_msg("expected \"%s\" in: %s", words, p->plan.warnings.at[0]);
}

static void assert_cpus(const struct plan_group *group, const char *right)
{
	char *cpus = cpuset_format(&group->cpus);

	assert_string_equal(cpus, right);
	free(cpus);
}

TEST(a_mixed_group_is_split_with_slots_in_front_in_any_order)
{
	static const char *const names[] = { "slots", "topdown-retiring", DCLK };
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	for (int order = 0; order < 6; order++) {
		int first = order / 2, second = (first + 1 + order % 2) % 3;
		char typed[128];

		snprintf(typed, sizeof(typed), "{%s,%s,%s}", names[first], names[second],
			 names[3 - first - second]);
		assert_string_equal(planned_groups(p, typed, NULL),
				    "cpu{slots,topdown-retiring} uncore_imc_free_running_0{" DCLK
				    "}");
		assert_cpus(&p->plan.groups.at[0], "0-7");
		assert_cpus(&p->plan.groups.at[1], "0,2");
		assert_int_equal(p->plan.groups.at[1].kind, GROUP_UNCORE);
		assert_string_equal(p->plan.groups.at[0].counters.at[0].counter, "fixed3");
		assert_string_equal(p->plan.groups.at[0].counters.at[1].counter, "none");
		assert_one_warning(p, "different PMUs or CPUs");
	}
	planned_free(p);
}

TEST(slots_is_added_and_only_the_needed_members_are_read)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	assert_string_equal(planned_groups(p, "{cycles,topdown-fe-bound}", NULL),
			    "cpu{slots,cycles,topdown-fe-bound}");
	assert_string_equal(planned_listed(p, &p->plan), "cycles topdown-fe-bound");
	assert_string_equal(planned_groups(p, "topdown-retiring:u,topdown-retiring", NULL),
			    "cpu{slots:u,topdown-retiring:u} cpu{slots,topdown-retiring}");
	assert_true(p->plan.groups.at[0].counters.at[0].attr.exclude_kernel);
	assert_string_equal(planned_groups(p, NULL, "TopdownL1"), "cpu{slots," LEVEL1 "}");
	assert_int_equal(planned_metric(&p->plan, "tma_backend_bound")->metric->role,
			 METRIC_BACKEND_BOUND);
	planned_free(p);
}

TEST(events_go_on_the_counters_that_they_may_use)
{
	struct planned *p = with_catalog();

	assert_string_equal(planned_groups(p, "a,b,c,d,low1,low2,low3,low4,low5", NULL),
			    "cpu{a,b,c,d,low1,low2,low3,low4} cpu{low5}");
	assert_string_equal(p->plan.groups.at[0].counters.at[0].counter, "gp4");
	assert_float_equal(p->plan.groups.at[0].coverage, 0.5, 0);
	assert_int_equal(p->plan.warnings.len, 0);
	assert_string_equal(planned_groups(p, "ocr1,ocr2,ocr3,ocr1b,fe1,fe2", NULL),
			    "cpu{ocr1,ocr2,ocr1b,fe1} cpu{ocr3,fe2}");
	planned_groups(p, "{low1,low2,low3,low4,low5}", NULL);
	assert_one_warning(p, "{low1,low2,low3,low4,low5} was split: it does not fit");
	planned_groups(p, "{low1,low2,low3,low4,low5}:W", NULL);
	assert_int_equal(p->plan.warnings.len, 0);
	planned_free(p);
}

/* left on 1, ends on 0 and right on 2 would do, but the kernel gives 0 to whoever asks first. */
TEST(a_group_is_in_an_order_that_the_kernel_can_schedule)
{
	struct planned *p = with_catalog();

	assert_string_equal(planned_groups(p, "{ends,left,right}", NULL), "cpu{ends,left,right}");
	assert_string_equal(planned_groups(p, "{left,ends,right}", NULL), "cpu{ends,left,right}");
	planned_free(p);
}

TEST(the_watchdog_and_pinned_events_hold_counters)
{
	struct planned *p = with_catalog();

	assert_string_equal(planned_groups(p, "a,b,c,d,low1,low2,low3,low4,cycles", NULL),
			    "cpu{a,b,c,d,low1,low2,low3,low4,cycles}");
	assert_string_equal(planned_groups(p, "low5:D,low1,low2,low3,low4", NULL),
			    "cpu{low5:D} cpu{low1,low2,low3} cpu{low4}");
	assert_false(p->plan.groups.at[1].counters.at[0].attr.pinned);
	assert_true(p->plan.groups.at[0].counters.at[0].attr.pinned);
	assert_string_equal(planned_groups(p, "{cycles,topdown-retiring,a}:D,b", NULL),
			    "cpu{slots,cycles,topdown-retiring,a} cpu{b}");
	vec_each(counter, &p->plan.groups.at[0].counters)
		assert_int_equal(counter->attr.pinned, counter == p->plan.groups.at[0].counters.at);
	planned_groups(p, "right:D,right", NULL);
	assert_string_equal(p->plan.warnings.at[p->plan.warnings.len - 1],
			    "right will not be counted: no counter that it can use is free");
	p->target.watchdog = WATCHDOG_ON;
	assert_string_equal(planned_groups(p, "a,b,c,d,low1,low2,low3,low4,cycles", NULL),
			    "cpu{a,b,c,d,low1,low2,low3,low4} cpu{cycles}");
	planned_free(p);
}

TEST(an_smt_erratum_halves_the_counters)
{
	struct planned *p = with_catalog();

	p->paths.cpuid = "GenuineIntel-6-3C-3";
	planned_groups(p, "{r1d1,a,b,c}", NULL);
	assert_int_equal(p->plan.groups.len, 1);
	planned_groups(p, "{r1d1,a,b,c,d}", NULL);
	assert_one_warning(p, "does not fit");
	scratch_write(p->root, "0", "devices/system/cpu/smt/active");
	planned_groups(p, "{r1d1,a,b,c,d}", NULL);
	assert_int_equal(p->plan.groups.len, 1);
	planned_free(p);
}

TEST(amd_pairs_take_two_counters)
{
	struct planned *p = planned_new(MODEL_ZEN4);

	assert_string_equal(planned_groups(p, "r1,r103,r203,r303,r2", NULL),
			    "cpu{r1,r103,r203,r2} cpu{r303}");
	assert_string_equal(p->plan.groups.at[0].counters.at[2].counter, "gp2");
	planned_free(p);
}

TEST(a_metric_is_in_one_group_where_it_fits)
{
	struct planned *p = with_catalog();
	const struct plan_metric *huge;

	assert_string_equal(planned_groups(p, NULL, "g"),
			    "cpu{low1,low2,low3,a,b} cpu{low3,low4,low5}");
	vec_each(metric, &p->plan.metrics)
		assert_int_equal(metric->groups.len, 1);
	assert_int_equal(planned_metric(&p->plan, "ab")->metric->operands.len, 2);
	planned_groups(p, "e", "ab");
	assert_int_equal(planned_metric(&p->plan, "ab")->columns[2], 0);

	planned_groups(p, NULL, "huge,absent");
	huge = planned_metric(&p->plan, "huge");
	assert_int_equal(huge->groups.len, 2);
	assert_non_null(strstr(p->text, "cpu{slots,topdown-retiring,topdown-be-bound,"));
	assert_non_null(strstr(planned_metric(&p->plan, "absent")->unsupported, "no.such"));
	planned_free(p);
}

TEST(a_constraint_frees_the_events_of_a_metric)
{
	struct planned *p = with_catalog();

	assert_string_equal(planned_groups(p, NULL, "lows,free"),
			    "cpu{low1,low2,low3,a} cpu{low4,low5}");
	p->target.watchdog = WATCHDOG_ON;
	assert_string_equal(planned_groups(p, NULL, "lows,free"),
			    "cpu{low1,low2,low3,a,low4} cpu{low5}");
	planned_free(p);
}

TEST(uncore_boxes_share_a_column)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	for (int box = 0; box < 2; box++) {
		const char *unit = "bus/event_source/devices/uncore_cha";

		scratch_write(p->root, box ? "31" : "30", "%s_%d/type", unit, box);
		scratch_write(p->root, "0,2", "%s_%d/cpumask", unit, box);
		scratch_write(p->root, "config:0-7", "%s_%d/format/event", unit, box);
	}
	strings_add(&p->request.definitions, "x=cha@event=1@ / source_count(cha@event=1@)");
	assert_string_equal(planned_groups(p, NULL, NULL),
			    "uncore_cha_0{cha/event=1/} uncore_cha_1{cha/event=1/}");
	assert_int_equal(p->plan.columns.len, 1);
	assert_int_equal(p->plan.columns.at[0].kind, COLUMN_UNCORE);
	assert_float_equal(metric_evaluate(p->plan.metrics.at[0].metric, (double[]){ 10 }).value, 5,
			   0);
	planned_free(p);
}

/* Nothing else limits a group of the energy PMU, whose events never wait for a counter. */
TEST(a_group_of_32_is_kept_and_a_larger_one_is_split)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);
	const char *unit = "bus/event_source/devices/power";

	scratch_write(p->root, "30", "%s/type", unit);
	scratch_write(p->root, "0,2", "%s/cpumask", unit);
	scratch_write(p->root, "config:0-7", "%s/format/event", unit);
	for (int count = 32; count <= 33; count++) {
		char group[1024], *end = group;

		for (int i = 1; i <= count; i++)
			end += sprintf(end, "%cpower/event=%d/", i == 1 ? '{' : ',', i);
		sprintf(end, "}");
		planned_groups(p, group, NULL);
		assert_int_equal(p->plan.groups.at[0].counters.len, 32);
		assert_int_equal(p->plan.groups.len, count - 31);
		assert_int_equal(p->plan.warnings.len, count - 32);
	}
	assert_int_equal(p->plan.groups.at[1].counters.len, 1);
	assert_one_warning(p, "does not fit");
	planned_free(p);
}

TEST(a_hybrid_cpu_has_a_group_on_each_kind_of_core)
{
	struct planned *p = planned_new(MODEL_HYBRID);

	assert_string_equal(planned_groups(p, NULL, "ipc"),
			    "cpu_atom{instructions,cycles} cpu_core{instructions,cycles}");
	assert_int_equal(p->plan.columns.len, 2);
	assert_cpus(&p->plan.groups.at[0], "4-7");
	assert_int_equal(p->plan.groups.at[0].counters.at[0].attr.config >> 32, 10);
	assert_string_equal(planned_groups(p, NULL, "TopdownL1"),
			    "cpu_atom{" LEVEL1 "} cpu_core{slots," LEVEL1 "}");
	planned_groups(p, NULL, "tma_memory_bound");
	assert_null(strstr(p->text, "cpu_atom"));
	assert_string_equal(planned_metrics(p, &p->plan), "cpu_core/tma_memory_bound/");
	assert_string_equal(planned_groups(p, "{cpu_core/event=1/,cpu_atom/event=1/}", NULL),
			    "cpu_core{cpu_core/event=1/} cpu_atom{cpu_atom/event=1/}");
	assert_one_warning(p, "different PMUs");
	planned_free(p);
}

TEST(a_guess_at_the_counters_is_said)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	assert_string_equal(planned_groups(p, "r1,r2,r3,r4,r5", NULL), "cpu{r1,r2,r3,r4} cpu{r5}");
	assert_one_warning(p, "no counter data");
	planned_free(p);
}

/* An Arm PMU with six counters and one for cycles. Others hold some, and it lacks event 0x99. */
static struct {
	size_t held, trials;
} pmu;

static enum trial_result try_on_arm(const struct plan_counter *counters, size_t count, int cpu,
				    int *code)
{
	bool cycles = false;

	pmu.trials++;
	assert_int_equal(cpu, 3);
	for (size_t i = 0; i < count; i++) {
		assert_false(counters[i].attr.pinned);
		cycles |= counters[i].attr.type == PERF_TYPE_HARDWARE && !counters[i].attr.config;
		*code = counters[i].attr.config == 0x99 ? -ENOENT : *code;
	}
	if (!*code && count - cycles > 6)
		*code = -EINVAL;
	if (*code)
		return TRIAL_REFUSED;
	return count > 7 - pmu.held || count - cycles > 6 - pmu.held / 2 ? TRIAL_NEVER_RUNS
									 : TRIAL_RUNS;
}

static struct planned *on_trial(size_t held)
{
	static const struct cpuset only_three = { { 1 << 3 } };
	struct planned *p = planned_new(MODEL_NEOVERSE);

	p->target.trial = try_on_arm;
	p->target.cpus = &only_three;
	pmu.held = held;
	pmu.trials = 0;
	return p;
}

TEST(trials_are_few_where_all_is_well)
{
	struct planned *p = on_trial(0);

	planned_groups(p, "page-faults,cpu-clock", NULL);
	assert_int_equal(pmu.trials, 0);
	planned_groups(p, NULL, NULL);
	assert_int_equal(pmu.trials, 1);
	assert_int_equal(p->plan.warnings.len, 0);
	planned_free(p);
}

TEST(trials_find_the_size_of_a_group)
{
	struct planned *p = on_trial(0);

	for (int i = 0; i < 12; i++)
		vec_push(&p->request.events, xasprintf("armv8/event=8,name=i%d/", i));
	assert_string_equal(planned_groups(p, NULL, NULL),
			    "armv8{i0,i1,i2,i3,i4,i5} armv8{i6,i7,i8,i9,i10,i11}");
	assert_one_warning(p, "checked by trial opens");
	assert_in_range(pmu.trials, 2, 16);
	assert_string_equal(planned_groups(p, "{r1,r2,r3,r4,r5,r6,r7}", NULL),
			    "armv8{r1,r2,r3,r4,r5,r6} armv8{r7}");
	assert_one_warning(p, "does not fit");

	pmu.trials = 0;
	for (int i = 0; i < 120; i++)
		vec_push(&p->request.events, xasprintf("r%x", 0x100 + i));
	planned_groups(p, NULL, NULL);
	assert_int_equal(p->plan.groups.len, 20);
	assert_in_range(pmu.trials, 20, 2 * 120 + 2);
	planned_free(p);
}

TEST(an_event_that_is_refused_leaves_the_rest_counted)
{
	struct planned *p = on_trial(0);

	strings_add(&p->request.definitions, "x=r99 / r3");
	assert_string_equal(planned_groups(p, "{r99,r1,r2}", NULL), "armv8{r1,r2}");
	assert_string_equal(p->plan.columns.at[0].unsupported, "this CPU cannot count it");
	assert_non_null(planned_metric(&p->plan, "x")->unsupported);
	planned_free(p);
}

TEST(a_group_that_never_runs_is_split)
{
	struct planned *p = on_trial(6);

	assert_string_equal(planned_groups(p, "instructions,cycles", NULL),
			    "armv8{instructions} armv8{cycles}");
	assert_one_warning(p, "too few counters are free");
	planned_free(p);

	p = on_trial(4);
	assert_string_equal(planned_groups(p, "r1,r2,r3,r4,r5", NULL),
			    "armv8{r1,r2,r3} armv8{r4,r5}");
	assert_one_warning(p, "others hold counters");
	planned_free(p);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mixed_group_is_split_with_slots_in_front_in_any_order),
		cmocka_unit_test(slots_is_added_and_only_the_needed_members_are_read),
		cmocka_unit_test(events_go_on_the_counters_that_they_may_use),
		cmocka_unit_test(a_group_is_in_an_order_that_the_kernel_can_schedule),
		cmocka_unit_test(the_watchdog_and_pinned_events_hold_counters),
		cmocka_unit_test(an_smt_erratum_halves_the_counters),
		cmocka_unit_test(amd_pairs_take_two_counters),
		cmocka_unit_test(a_metric_is_in_one_group_where_it_fits),
		cmocka_unit_test(a_constraint_frees_the_events_of_a_metric),
		cmocka_unit_test(uncore_boxes_share_a_column),
		cmocka_unit_test(a_group_of_32_is_kept_and_a_larger_one_is_split),
		cmocka_unit_test(a_hybrid_cpu_has_a_group_on_each_kind_of_core),
		cmocka_unit_test(a_guess_at_the_counters_is_said),
		cmocka_unit_test(trials_are_few_where_all_is_well),
		cmocka_unit_test(trials_find_the_size_of_a_group),
		cmocka_unit_test(an_event_that_is_refused_leaves_the_rest_counted),
		cmocka_unit_test(a_group_that_never_runs_is_split),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
