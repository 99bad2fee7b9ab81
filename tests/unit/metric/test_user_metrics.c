#include <stdio.h>

#include "metric/user_metrics.h"
#include "unit/formula.h"
#include "unit/scratch.h"
#include "unit/unit.h"

static void assert_two_metrics(const char *text)
{
	struct user_metrics metrics = { 0 };
	struct error err;

	if (user_metrics_parse(&metrics, text, "f", &err))
		fail_msg("%s", err.text);
	assert_int_equal(metrics.definitions.len, 2);
	assert_string_equal(metrics.definitions.at[0].name, "a");
	assert_string_equal(metrics.definitions.at[0].formula, "x / #smt_on");
	assert_null(metrics.definitions.at[0].scale_unit);
	assert_string_equal(metrics.definitions.at[1].formula, "cpu@event=1@");
	assert_non_null(strstr(metrics.definitions.at[1].scale_unit, "100%"));
	user_metrics_free(&metrics);
}

static void assert_refused(const char *text, const char *message)
{
	struct user_metrics metrics = { 0 };
	struct error err;

	assert_int_not_equal(user_metrics_parse(&metrics, text, "f", &err), 0);
	assert_true(err.usage);
	if (!strstr(err.text, message))
		fail_msg("expected \"%s\" in: %s", message, err.text);
	user_metrics_free(&metrics);
}

TEST(files_are_read_as_people_save_them)
{
	assert_two_metrics("a=x / #smt_on\nb=cpu@event=1@;100%");
	assert_two_metrics("a=x / #smt_on\rb=cpu@event=1@;100%\r");
	assert_two_metrics("a\xc2\xa0= \"x / #smt_on\"\rb = 'cpu@event=1@;100%'\n");
	assert_two_metrics("\xef\xbb\xbf#mine\r\n\r\n  a = x / #smt_on  # why\r\n"
			   "\tb\t=\tcpu@event=1@ ; 100% \r\n\r\n");
	assert_two_metrics(
		"\xef\xbb\xbf\r\n[{\"MetricName\": \"a\", \"MetricExpr\": \"x / #smt_on\"},\r\n"
		"{\"metricname\": \"b\", \"METRICEXPR\": \"cpu@event=1@\", "
		"\"ScaleUnit\": \"100%\", \"Other\": 1}]");
}

TEST(a_mistake_is_named_with_its_place)
{
	assert_refused("a=1\n\nb\n", "f:3: 'b' is not NAME=FORMULA");
	assert_refused("a b=1", "f:1: 'a b' cannot name a metric");
	assert_refused("=1", "cannot name a metric");
	assert_refused("a=1\nA=2", "f:2: metric 'A' is defined twice");
	assert_refused("[{\"MetricName\": \"a\"}]", "f: entry 1: expected an object with");
	assert_refused("[{\"MetricName\": 1}]", "MetricName must be a string");
	assert_refused("{}", "expected an array");
	assert_refused("[\n{]", "f:2:");
}

TEST(a_factor_is_one_number_or_is_refused)
{
	static const struct {
		const char *text, *unit;
		double value;
	} good[] = {
		{ "a=3;0.5x", "x", 1.5 },
		{ "a=3; 1e3 per s ", "per s", 3000 },
		{ "a=3;ms", "ms", 3 },
		{ "a=3;nanoseconds", "nanoseconds", 3 },
		{ "a=3;-1", "", -3 },
		{ "a=3;1/s", "/s", 3 },
		{ "a=3;inflight", "inflight", 3 },
		{ "a=3;", "", 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		struct user_metrics metrics = { 0 };
		struct metric *metric;
		struct error err;

		assert_int_equal(user_metrics_define(&metrics, good[i].text, &err), 0);
		assert_int_equal(formula_compile(&metric, metrics.definitions.at, NULL, &err), 0);
		assert_string_equal(metric->unit, good[i].unit);
		assert_true(formula_result(metric).value == good[i].value);
		metric_free(metric);
		user_metrics_free(&metrics);
	}
	assert_refused("a=3;0,5x", "'0,5x' has a comma");
	assert_refused("a=3;1,000", "has a comma");
	assert_refused("a=3;,5", "has a comma");
	assert_refused("[{\"MetricName\": \"a\", \"MetricExpr\": \"3\", \"ScaleUnit\": \"1,5x\"}]",
		       "has a comma");
	assert_refused("a=3;0x", "other than 0");
	assert_refused("a=3;1e999", "finite");
	assert_refused("a=3;1 000x", "not one number");
	assert_refused("a=3;1.000.000", "not one number");
	assert_refused("a=3;1_000", "not one number");
	assert_refused("a=3;1/1024KiB", "not one number");
	assert_refused("a=3;10^3", "not one number");
	assert_refused("a=3;b=4;x", "not one number");
}

TEST(names_and_numbers_are_limited)
{
	struct user_metrics metrics = { 0 };
	struct error err;
	char text[256];

	snprintf(text, sizeof(text), "m%0*d=1", METRIC_MAX_NAME, 0);
	assert_refused(text, "up to 128");
	snprintf(text, sizeof(text), "m%0*d=1", METRIC_MAX_NAME - 1, 0);
	for (int i = 0; i < METRIC_MAX_DEFINED; i++) {
		assert_int_equal(user_metrics_define(&metrics, text, &err), 0);
		snprintf(text, sizeof(text), "m%d=1", i);
	}
	assert_int_not_equal(user_metrics_define(&metrics, text, &err), 0);
	assert_string_equal(err.text, "more than 4096 metrics are defined");
	user_metrics_free(&metrics);
}

TEST(a_file_is_limited_in_size)
{
	char *root = scratch_make(), *path = xasprintf("%s/f", root);
	char *text = xcalloc(METRIC_FILE_MAX_BYTES + 2, 1);
	struct user_metrics metrics = { 0 };
	struct error err;

	assert_int_not_equal(user_metrics_load(&metrics, path, &err), 0);
	assert_non_null(strstr(err.text, "No such file"));
	scratch_write(root, "# none", "f");
	assert_int_not_equal(user_metrics_load(&metrics, path, &err), 0);
	assert_non_null(strstr(err.text, "defines no metric"));
	snprintf(text, METRIC_FILE_MAX_BYTES + 1, "%-*s", METRIC_FILE_MAX_BYTES, "a=1");
	scratch_write(root, text, "f");
	assert_int_equal(user_metrics_load(&metrics, path, &err), 0);
	scratch_write(root, memset(text, ' ', METRIC_FILE_MAX_BYTES + 1), "f");
	assert_int_not_equal(user_metrics_load(&metrics, path, &err), 0);
	assert_non_null(strstr(err.text, "larger than 1 MiB"));
	user_metrics_free(&metrics);
	free(text);
	free(path);
	scratch_remove(root);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_are_read_as_people_save_them),
		cmocka_unit_test(a_mistake_is_named_with_its_place),
		cmocka_unit_test(a_factor_is_one_number_or_is_refused),
		cmocka_unit_test(names_and_numbers_are_limited),
		cmocka_unit_test(a_file_is_limited_in_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
