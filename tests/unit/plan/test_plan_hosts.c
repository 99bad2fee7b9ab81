/* Plans for hosts that hide or restrict a part of their PMU. */
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "counting/perf.h"
#include "tally/plausible.h"
#include "unit/planned.h"
#include "unit/scratch.h"
#include "unit/unit.h"
#include "unit/warnings.h"

#define PMUS "bus/event_source/devices/"

static void put(struct planned *p, const char *path, const char *text)
{
	scratch_write(p->root, text, "%s", path);
}

static void shell(struct planned *p, const char *script)
{
	char *command = xasprintf("cd '%s/" PMUS "' && %s", p->root, script);

	assert_int_equal(system(command), 0);
	free(command);
}

static const struct perf_event_attr *attr_of(const struct planned *p, const char *name)
{
	vec_each(group, &p->plan.groups)
		vec_each(counter, &group->counters)
			if (strcmp(p->plan.columns.at[counter->column].name, name) == 0)
				return &counter->attr;
	fail_msg("%s has no counter", name);
	abort();
}

TEST(guests_are_left_out_where_kvm_hands_them_the_pmu)
{
	static const char events[] = "cycles,instructions,branches:G,faults,dclk";
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	put(p, "module/kvm_intel/parameters/enable_mediated_pmu", "N\n");
	planned_groups(p, events, NULL);
	assert_false(attr_of(p, "cycles")->exclude_guest);
	assert_int_equal(warnings_with(&p->plan.warnings, "virtual machines"), 0);

	put(p, "module/kvm_intel/parameters/enable_mediated_pmu", "Y\n");
	planned_groups(p, events, NULL);
	assert_true(attr_of(p, "cycles")->exclude_guest &&
		    attr_of(p, "instructions")->exclude_guest);
	assert_false(attr_of(p, "branches:G")->exclude_guest);
	assert_false(attr_of(p, "faults")->exclude_guest || attr_of(p, "dclk")->exclude_guest);
	assert_null(planned_metric(&p->plan, "ipc")->unsupported);
	assert_int_equal(warnings_with(&p->plan.warnings, "leave out virtual machines"), 1);
	planned_free(p);
}

enum { OPENED = 77, UNKNOWN_CONFIG = 99 };

/* Replaces libc's: perf_event_open on a PMU that, like Apple's, refuses to count guests. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's name is reserved */
long syscall(long number, ...)
{
	const struct perf_event_attr *attr;
	va_list args;

	assert_int_equal(number, SYS_perf_event_open);
	va_start(args, number);
	attr = va_arg(args, const struct perf_event_attr *);
	va_end(args);
	errno = attr->exclude_guest ? ENOENT : EOPNOTSUPP;
	return attr->exclude_guest && attr->config != UNKNOWN_CONFIG ? OPENED : -1;
}

TEST(a_pmu_that_cannot_count_guests_counts_the_host_and_says_so_once)
{
	struct strings warnings;

	warnings_catch(&warnings);
	assert_int_equal(perf_open(&(struct perf_event_attr){ .exclude_host = 1 }, 0, -1),
			 -EOPNOTSUPP);
	assert_int_equal(perf_open(&(struct perf_event_attr){ .config = UNKNOWN_CONFIG }, 0, -1),
			 -EOPNOTSUPP);
	assert_int_equal(warnings.len, 0);
	for (int cpu = 0; cpu < 2; cpu++)
		assert_int_equal(perf_open_counter(&(struct perf_event_attr){ 0 }, cpu, -1),
				 OPENED);
	assert_int_equal(warnings_with(&warnings, "leave out virtual machines"), 1);
	warnings_end(&warnings);
}

static int warnings_for(const char *event, uint64_t value, uint64_t running_ms)
{
	struct plausibility state = { 0 };
	struct strings warnings;
	int count;

	warnings_catch(&warnings);
	for (int i = 0; i < 2; i++) {
		count_add(&state.busy, &(struct count){ .value = value,
							.enabled = NS_PER_SEC,
							.running = running_ms * NS_PER_MS });
		plausibility_check(&state, &(struct column){ .name = (char *)event });
	}
	count = warnings_with(&warnings, "a hypervisor may be filtering it");
	warnings_end(&warnings);
	return count;
}

TEST(an_event_that_no_busy_cpu_lacks_is_warned_of_at_zero)
{
	static const char *const never_zero[] = { "branches",
						  "ref-cycles",
						  "L1-dcache-loads",
						  "slots",
						  "cpu_core/UOPS_ISSUED.ANY/",
						  "ex_ret_ops",
						  "STALL_SLOT",
						  "stall_slot_backend" };
	static const char *const may_be_zero[] = { "major-faults",
						   "branches:G",
						   "cpu/branches/u",
						   "LLC-load-misses",
						   "topdown-bad-spec",
						   "fp_arith_inst_retired.scalar",
						   "r1234" };

	for (size_t i = 0; i < ARRAY_SIZE(never_zero); i++) {
		assert_int_equal(warnings_for(never_zero[i], 0, 1000), 1);
		assert_int_equal(warnings_for(never_zero[i], 1, 1000), 0);
		assert_int_equal(warnings_for(never_zero[i], 0, 10), 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(may_be_zero); i++)
		assert_int_equal(warnings_for(may_be_zero[i], 0, 1000), 0);
}

TEST(arm_under_kvm_has_topdown_on_cores_whose_width_is_known)
{
	struct planned *p = planned_new(MODEL_NEOVERSE);
	const struct metric *backend;

	shell(p, "rm armv8/events/stall_slot* && echo 0x00000000 >armv8/caps/slots");
	planned_groups(p, NULL, "TopdownL1");
	vec_each(metric, &p->plan.metrics)
		assert_null(metric->unsupported);
	assert_int_equal(attr_of(p, "stall_slot_backend")->config, 0x3d);
	assert_int_equal(attr_of(p, "stall_slot_frontend")->config, 0x3e);
	assert_int_equal(attr_of(p, "stall_slot")->config, 0x3f);
	backend = planned_metric(&p->plan, "backend_bound")->metric;
	assert_string_equal(backend->operands.at[1], "cycles");
	assert_float_equal(metric_evaluate(backend, (double[]){ 200, 100 }).value, 25, 1e-9);

	p->paths.cpuid = "0x410fd0c0"; /* Neoverse N1 has no such events */
	planned_groups(p, NULL, "TopdownL1");
	assert_non_null(planned_metric(&p->plan, "backend_bound")->unsupported);
	planned_free(p);
}

TEST(alder_lake_without_e_cores_has_offcore_events)
{
	struct planned *p = planned_new(MODEL_HYBRID);

	put(p, "catalog/x86/model/cache.json",
	    "[{\"EventName\": \"OCR.ANY\", \"EventCode\": \"0xb7\", \"UMask\": \"1\", \"Unit\": "
	    "\"cpu_atom\","
	    "  \"MSRIndex\": \"0x1a6,0x1a7\", \"MSRValue\": \"0x10001\"},"
	    " {\"EventName\": \"OCR.ANY\", \"EventCode\": \"0x2a\", \"UMask\": \"1\", \"Unit\": "
	    "\"cpu_core\","
	    "  \"MSRIndex\": \"0x1a6,0x1a7\", \"MSRValue\": \"0x10001\"}]");
	shell(p, "echo 0-7 >cpu_core/cpus && echo >cpu_atom/cpus");
	assert_string_equal(planned_groups(p, "OCR.ANY,cycles,cpu_atom/cycles/", NULL),
			    "cpu_core{OCR.ANY,cycles}");
	assert_int_equal(attr_of(p, "OCR.ANY")->config1, 0x10001);
	assert_string_equal(p->plan.columns.at[2].unsupported, "this machine has no cpu_atom PMU");

	/* CPUs 4-7 are offline, and may be E-cores. */
	shell(p, "echo 0-3 >cpu_core/cpus");
	assert_string_equal(planned_groups(p, "OCR.ANY,cycles", NULL),
			    "cpu_core{OCR.ANY,cycles} cpu_atom{cycles}");

	shell(p, "rm -r cpu_atom cpu_core/cpus && mv cpu_core cpu");
	assert_string_equal(planned_groups(p, "OCR.ANY,cpu_core/cycles/", NULL),
			    "cpu{OCR.ANY,cpu_core/cycles/}");
	assert_int_equal(attr_of(p, "OCR.ANY")->config, 0x12a);
	planned_free(p);
}

static bool is_partial_on(struct planned *p, const char *event, const char *list)
{
	struct cpuset cpus;
	bool partial;

	assert_int_equal(cpuset_parse(&cpus, list), 0);
	p->target.cpus = &cpus;
	planned_groups(p, event, NULL);
	p->target.cpus = NULL;
	partial = p->plan.groups.at[0].partial;
	assert_int_equal(warnings_with(&p->plan.warnings, "-C has only a part"), partial);
	return partial;
}

/* CPUs N and N + 4 are one core; cores 0 and 1 are socket 0. Here each core has an L3. */
TEST(an_uncore_count_is_partial_if_the_chosen_cpus_split_what_it_covers)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	shell(p, "cp -r uncore_imc_free_running_0 amd_l3 && echo 0-3 >amd_l3/cpumask");
	assert_true(is_partial_on(p, "amd_l3/event=1/", "0"));
	assert_true(is_partial_on(p, "amd_l3/event=1/", "1-7"));
	assert_false(is_partial_on(p, "amd_l3/event=1/", "0,4"));
	assert_false(is_partial_on(p, "amd_l3/event=1/", "0-7"));
	assert_true(is_partial_on(p, "imc_free_running/dclk/", "0,4"));
	assert_false(is_partial_on(p, "imc_free_running/dclk/", "0-1,4-5"));
	assert_false(is_partial_on(p, "cycles", "0"));
	planned_free(p);
}

TEST(a_level_is_not_passed_off_as_a_count)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	put(p, PMUS "uncore_imc_free_running_0/events/dclk.snapshot", "1\n");
	assert_string_equal(planned_groups(p, "dclk,cycles", NULL), "cpu{cycles}");
	assert_non_null(strstr(p->plan.columns.at[0].unsupported, "a level"));
	planned_free(p);
}

TEST(percore_changes_no_encoding)
{
	struct planned *p = planned_new(MODEL_SAPPHIRE);

	planned_groups(p, "cpu/event=0x3c,percore=1/", NULL);
	assert_int_equal(attr_of(p, "cpu/event=0x3c,percore=1/")->config, 0x3c);
	assert_int_equal(warnings_with(&p->plan.warnings, "--per-core"), 1);
	planned_free(p);
}

static void expect_cpus(const struct planned *p, size_t group, const char *wanted)
{
	char *cpus = cpuset_format(&p->plan.groups.at[group].cpus);

	assert_string_equal(cpus, wanted);
	free(cpus);
}

TEST(the_cpu_term_narrows_one_event)
{
	struct planned *p = planned_new(MODEL_HYBRID);

	assert_string_equal(
		planned_groups(p, "cycles/cpu=1,cpu=5-6,name=a/,cpu_core/branches/", NULL),
		"cpu_atom{a} cpu_core{a} cpu_core{cpu_core/branches/}");
	expect_cpus(p, 0, "5-6");
	expect_cpus(p, 1, "1");
	expect_cpus(p, 2, "0-3");
	assert_int_equal(p->plan.columns.at[0].role, ROLE_OTHER);
	assert_null(p->plan.groups.at[0].grows_with);
	assert_string_equal(planned_groups(p, "cycles/cpu=cpu_atom,name=a/", NULL), "cpu_atom{a}");

	planned_groups(p, "cycles/cpu=9/,cpu_core/cycles,cpu=4/,cs/cpu=cpu_lowpower/", NULL);
	assert_int_equal(p->plan.groups.len, 0);
	assert_string_equal(p->plan.columns.at[0].unsupported, "its PMU does not count on CPU 9");
	assert_int_not_equal(planned_try(p, "cycles/cpu=x/", NULL), 0);
	assert_int_not_equal(planned_try(p, "cycles/cpu/", NULL), 0);
	assert_int_not_equal(planned_try(p, "duration_time/cpu=0/", NULL), 0);
	planned_free(p);
}

/* As in Intel's formulas for the utilisation of each kind of core. */
TEST(the_cpu_term_takes_a_kind_of_core)
{
	struct planned *p = planned_new(MODEL_HYBRID);

	put(p, PMUS "msr/type", "31");
	put(p, PMUS "msr/events/tsc", "config=0");
	strings_add(&p->request.definitions, "a=msr@tsc\\,cpu\\=cpu_atom@ / msr@tsc@");
	assert_string_equal(planned_groups(p, NULL, NULL),
			    "msr{msr/tsc,cpu=cpu_atom/} msr{msr/tsc/}");
	expect_cpus(p, 0, "4-7");
	expect_cpus(p, 1, "0-7");
	assert_string_equal(p->plan.groups.at[0].grows_with, "cpu_atom");
	planned_free(p);
}

static void expect_breakpoint(struct planned *p, const char *name, uint64_t address,
			      uint64_t length, uint32_t access)
{
	const struct perf_event_attr *attr = attr_of(p, name);

	assert_int_equal(attr->type, PERF_TYPE_BREAKPOINT);
	assert_int_equal(attr->bp_addr, address);
	assert_int_equal(attr->bp_len, length);
	assert_int_equal(attr->bp_type, access);
}

TEST(breakpoints)
{
	static const char *const wrong[] = { "mem:0x10z", "mem:0x10/0", "mem:0x10:rx", "mem:0x10:q",
					     "mem:0x10/8:w:q" };
	struct planned *p = planned_new(MODEL_NO_PMU);

	planned_groups(p, "mem:0x1000", NULL);
	assert_non_null(strstr(p->plan.columns.at[0].unsupported, "no hardware breakpoints"));
	put(p, PMUS "breakpoint/type", "5");
	assert_string_equal(planned_groups(p,
					   "mem:0x1000,mem:0x2000/8:w,{mem:16/"
					   "1:wr:u,cs},mem:0x30:k,mem:0x40/2/name=b/",
					   NULL),
			    "software{mem:0x1000,mem:0x2000/8:w,mem:16/1:wr:u,cs,mem:0x30:k,b}");
	expect_breakpoint(p, "mem:0x1000", 0x1000, 4, HW_BREAKPOINT_RW);
	expect_breakpoint(p, "mem:0x2000/8:w", 0x2000, 8, HW_BREAKPOINT_W);
	expect_breakpoint(p, "mem:16/1:wr:u", 16, 1, HW_BREAKPOINT_RW);
	expect_breakpoint(p, "b", 0x40, 2, HW_BREAKPOINT_RW);
	assert_true(attr_of(p, "mem:16/1:wr:u")->exclude_kernel &&
		    attr_of(p, "mem:0x30:k")->exclude_user);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		assert_int_not_equal(planned_try(p, wrong[i], NULL), 0);
		assert_non_null(strstr(p->err.text, "breakpoint"));
	}
	planned_free(p);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(guests_are_left_out_where_kvm_hands_them_the_pmu),
		cmocka_unit_test(a_pmu_that_cannot_count_guests_counts_the_host_and_says_so_once),
		cmocka_unit_test(an_event_that_no_busy_cpu_lacks_is_warned_of_at_zero),
		cmocka_unit_test(arm_under_kvm_has_topdown_on_cores_whose_width_is_known),
		cmocka_unit_test(alder_lake_without_e_cores_has_offcore_events),
		cmocka_unit_test(
			an_uncore_count_is_partial_if_the_chosen_cpus_split_what_it_covers),
		cmocka_unit_test(a_level_is_not_passed_off_as_a_count),
		cmocka_unit_test(percore_changes_no_encoding),
		cmocka_unit_test(the_cpu_term_narrows_one_event),
		cmocka_unit_test(the_cpu_term_takes_a_kind_of_core),
		cmocka_unit_test(breakpoints),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
