/* The verdicts on hosts that no guest can be, and the messages for missing privileges. */
#include <errno.h>

#include "doctor/checks.h"
#include "unit/unit.h"

static struct survey healthy(void)
{
	return (struct survey){
		.system = { .release = "6.1.0", .machine = "x86_64" },
		.mount = { .path = "/sys/fs/cgroup", .root_id = 1 },
		.privileges = { .bpf = true, .perfmon = true },
		.tried_counting = true,
		.read_path = { SOFTWARE_LOAD, true },
	};
}

/* fix is a part of the fix, or NULL if there must be none. */
static void expect(const struct survey *survey, const char *name, enum verdict verdict,
		   const char *fix)
{
	struct checks checks;
	int found = 0;

	checks_judge(&checks, survey);
	vec_each(check, &checks) {
		if (strcmp(check->name, name) != 0)
			continue;
		found++;
		assert_int_equal(check->verdict, verdict);
		assert_null(strchr(check->detail, '\n'));
		assert_true(fix ? check->fix && strstr(check->fix, fix) : !check->fix);
	}
	assert_int_equal(found, 1);
	assert_int_equal(checks.can_count, verdict != VERDICT_FAIL);
	checks_free(&checks);
}

TEST(versions_compare_as_numbers)
{
	struct survey survey = healthy();

	strcpy(survey.system.release, "5.4.0-200");
	expect(&survey, "kernel", VERDICT_WARN, "5.10");
	strcpy(survey.system.release, "5.10.0-46");
	expect(&survey, "kernel", VERDICT_OK, NULL);
	strcpy(survey.system.release, "10.0.1");
	expect(&survey, "kernel", VERDICT_OK, NULL);
}

TEST(the_watchdog_is_blamed_for_one_counter_only)
{
	struct survey survey = healthy();

	expect(&survey, "pmu", VERDICT_WARN, "virtual PMU");
	vec_push(&survey.pmus, (struct pmu_survey){ "cpu", .counters = 6, .free = 6 });
	survey.nmi_watchdog = 1;
	expect(&survey, "counters", VERDICT_OK, NULL);
	survey.pmus.at->free = 5;
	expect(&survey, "counters", VERDICT_WARN, "nmi_watchdog=0");
	survey.pmus.at->free = 4;
	expect(&survey, "counters", VERDICT_WARN, "pins");
	survey.pmus.at->free = 5;
	survey.nmi_watchdog = 0;
	expect(&survey, "counters", VERDICT_WARN, "pins");
	survey.pmus.at->cpu = -1;
	expect(&survey, "counters", VERDICT_UNKNOWN, NULL);
	vec_free(&survey.pmus);
}

TEST(every_failure_has_a_fix)
{
	struct survey survey = healthy();

	error_set(&survey.counting_error, -EINVAL, "cause");
	expect(&survey, "read-path", VERDICT_FAIL, "-v");
	error_set(&survey.counting_error, -EINVAL, "cause\ncure");
	expect(&survey, "read-path", VERDICT_FAIL, "cure");
	survey = healthy();
	survey.lockdown = LOCKDOWN_CONFIDENTIALITY;
	expect(&survey, "lockdown", VERDICT_FAIL, "lockdown=integrity");
}

TEST(each_refusal_names_its_own_cure)
{
	static const struct {
		struct privileges held;
		const char *cure;
	} cases[] = {
		{ { .perf_errno = EACCES, .paranoid = 3 }, "setcap cap_bpf,cap_perfmon" },
		{ { .bpf = true }, "only CAP_BPF" },
		{ { .perfmon = true }, "only CAP_PERFMON" },
		{ { .sys_admin = true, .user_namespace = true }, "--userns=host" },
		{ { .bpf = true, .perfmon = true, .perf_errno = EACCES, .paranoid = 4 },
		  "perf_event_paranoid=2" },
		{ { .sys_admin = true, .perf_errno = EPERM, .paranoid = 3 }, "seccomp" },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(privileges_judge(&cases[i].held, &err), -EPERM);
		assert_non_null(strstr(err.text, cases[i].cure));
	}
	/* A kernel without Debian's patch takes any level. */
	assert_int_equal(
		privileges_judge(
			&(struct privileges){ .bpf = true, .perfmon = true, .paranoid = 3 }, &err),
		0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(versions_compare_as_numbers),
		cmocka_unit_test(the_watchdog_is_blamed_for_one_counter_only),
		cmocka_unit_test(every_failure_has_a_fix),
		cmocka_unit_test(each_refusal_names_its_own_cure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
