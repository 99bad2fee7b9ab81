#include <math.h>
#include <stdio.h>

#include "unit/formula.h"
#include "unit/unit.h"

static double value_of(const char *text)
{
	struct error err;
	double value = 0;

	if (formula_evaluate(text, &value, &err))
		fail_msg("%s", err.text);
	return value;
}

static void assert_value(const char *text, double right)
{
	double value = value_of(text);

	if (isnan(right) ? !isnan(value) : !(fabs(value - right) < 1e-9))
		fail_msg("%s gave %g, not %g", text, value, right);
}

static void assert_refused(const char *text, const char *message)
{
	struct error err;
	double value;

	assert_int_not_equal(formula_evaluate(text, &value, &err), 0);
	assert_true(err.usage);
	if (!strstr(err.text, message))
		fail_msg("expected \"%s\" in: %s", message, err.text);
}

static struct metric *compiled(struct metric_definition definition,
			       const struct metric_definition *others)
{
	struct metric *metric;
	struct error err;

	definition.name = definition.name ?: "m";
	if (formula_compile(&metric, &definition, others, &err))
		fail_msg("%s", err.text);
	return metric;
}

static void assert_operands(const char *text, const char *right)
{
	struct metric *metric = compiled((struct metric_definition){ .formula = text }, NULL);
	char names[256] = "";

	vec_each(operand, &metric->operands)
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "[%s]", *operand);
	assert_string_equal(names, right);
	metric_free(metric);
}

/* `open` so many times, then `middle`, then `close` as often. */
static char *repeated(const char *open, const char *middle, const char *close, int times)
{
	char *text = xcalloc(times * (strlen(open) + strlen(close)) + strlen(middle) + 1, 1);
	char *end = text;

	for (int i = 0; i <= 2 * times; i++)
		end = stpcpy(end, i < times ? open : i == times ? middle : close);
	return text;
}

TEST(operators_bind_as_in_perf)
{
	assert_value("7 - BAR - FOO", 4);
	assert_value("24 / BAR / 3", 4);
	assert_value("FOO + BAR * 5", 11);
	assert_value("-BAR * -(FOO + 3)", 8);
	assert_value("7.9 % BAR", 1);
	assert_value("FOO + 4 > BAR * 2", 1);
	assert_value("FOO | FOO & FOO - 1", 1);
	assert_value("FOO | FOO ^ FOO", 1);
	assert_value("FOO ^ FOO & FOO - 1", 1);
	assert_value("BAR >= 2 & BAR <= 2", 1);
	assert_value("5 if FOO > 1 else 6 if BAR > 1 else 7", 6);
	assert_value("min(FOO, BAR) + 10 * MAX(FOO,BAR)", 21);
	assert_value("2.5e2 + 25e-1 + .5 + 0x10", 269);
	assert_value("#SMT_on + #num_cores + source_count(x) + has_event(unknown\\-x)", 10);
	assert_value("strcmp_cpuid_str(0x410fd493) - strcmp_cpuid_str(0x410fd490)", 1);
}

TEST(what_was_not_counted_gives_no_value)
{
	static const char *const formulas[] = {
		"0 * LOST",	    "max(LOST, 0)",	"min(1, LOST)",	       "LOST > 1",
		"d_ratio(LOST, 0)", "d_ratio(1, LOST)", "1 if LOST else 2",    "FOO | LOST",
		"FOO / (BAR - 2)",  "FOO % (BAR - 2)",	"FOO * 1e308 * 1e308", "NaN",
	};

	for (size_t i = 0; i < ARRAY_SIZE(formulas); i++)
		assert_value(formulas[i], NAN);
	assert_value("d_ratio(FOO, BAR - 2)", 0);
	assert_value("BAR if FOO else LOST", 2);
}

TEST(settled_conditions_prune_events)
{
	assert_operands("a if #smt_on else b", "[a]");
	assert_operands("unknown if has_event(unknown) else b / c", "[b][c]");
	assert_operands("a if b else c", "[a][b][c]");
	assert_operands("a & 0", "");
	assert_operands("1 if a > 5 else 1", "");
	assert_operands("a + 0 * b + a", "[a][b]");
}

TEST(names_take_escapes_and_do_without)
{
	assert_operands("topdown\\-fe\\-bound / x.y:k", "[topdown-fe-bound][x.y:k]");
	assert_operands("cpu@a\\,cmask\\=1@u", "[cpu/a,cmask=1/u]");
	assert_operands("min(cpu@a,cmask=1@,b)", "[cpu/a,cmask=1/][b]");
	assert_operands("page-faults/msr/tsc/", "[page-faults][msr/tsc/]");
	assert_operands("page-faults-a-b/c/d", "[page-faults][a][b][c][d]");
	assert_operands("4k_alias + iffy + e", "[4k_alias][iffy][e]");
}

TEST(an_error_points_at_its_column)
{
	assert_refused("a + * b", "column 5: expected a number, an event or a metric\n"
				  "  a + * b\n"
				  "      ^");
	assert_refused("a / unknown", "column 5: no such event");
	assert_refused("1 + #unknown", "column 5: no such literal");
	assert_refused("(a + b", "column 7: expected ')'");
	assert_refused("a)", "column 2: ')' has no '('");
	assert_refused("a $ b", "column 3: expected an operator");
	assert_refused("a if b", "column 7: expected 'else'");
	assert_refused("min(a)", "column 6: expected ','");
	assert_refused("1 + sqrt(a)", "column 5: unknown function");
	assert_refused("", "column 1: expected a number");
}

TEST(depth_and_length_are_limited)
{
	static const char *const nests[][2] = { { "(", ")" }, { "-", "" }, { "1 if a else ", "" } };
	char *text;

	for (size_t i = 0; i < ARRAY_SIZE(nests); i++) {
		text = repeated(nests[i][0], "FOO", nests[i][1], METRIC_MAX_DEPTH);
		assert_value(text, 1);
		free(text);
		text = repeated(nests[i][0], "FOO", nests[i][1], METRIC_MAX_DEPTH + 1);
		assert_refused(text, "nested more than 100 deep");
		free(text);
	}
	text = repeated("FOO+", "-FOO", "", METRIC_MAX_STEPS / 2 - 1);
	assert_value(text, METRIC_MAX_STEPS / 2.0 - 2);
	free(text);
	text = repeated("FOO+", "FOO", "", METRIC_MAX_STEPS / 2);
	assert_refused(text, "more than 8192 numbers, names and operators");
	free(text);
}

TEST(metrics_use_unscaled_metrics_at_linear_cost)
{
	enum { CHAIN = 50 };
	struct metric_definition chain[CHAIN + 2] = { { "m0", "FOO", .scale_unit = "100%" } };
	char names[CHAIN + 1][16], formulas[CHAIN + 1][32];
	struct metric *metric;

	for (int i = 1; i <= CHAIN; i++) {
		snprintf(names[i], sizeof(names[i]), "m%d", i);
		snprintf(formulas[i], sizeof(formulas[i]), "m%d + M%d", i - 1, i - 1);
		chain[i] = (struct metric_definition){ .name = names[i], .formula = formulas[i] };
	}
	metric = compiled(chain[CHAIN], chain);
	assert_true(formula_result(metric).value == ldexp(1, CHAIN));
	metric_free(metric);
}

TEST(a_cycle_is_refused)
{
	static const struct metric_definition ring[] = { { .name = "a", .formula = "b + 1" },
							 { .name = "b", .formula = "2 * a" },
							 { 0 } };
	struct metric *metric;
	struct error err;

	assert_int_not_equal(formula_compile(&metric, ring, ring, &err), 0);
	assert_null(metric);
	assert_non_null(
		strstr(err.text, "metric 'b', column 5: 'a' is defined in terms of itself"));
}

TEST(a_threshold_judges_unscaled_values_by_the_clauses_that_it_can)
{
	static const struct metric_definition half[] = {
		{ "half", "FOO / BAR", "100percent of slots",
		  .threshold = "half > 0.4 & LOST > 9 & other > 9" },
		{ 0 }
	};
	struct metric *metric;
	struct error err;

	assert_int_equal(formula_compile(&metric, half, half, &err), 0);
	assert_string_equal(metric->unit, "%");
	assert_int_equal(metric->value_operands, 2);
	assert_int_equal(metric->operands.len, 4);
	assert_float_equal(formula_result(metric).value, 50, 1e-9);
	assert_false(formula_result(metric).over_threshold);

	metric_drop_operand(metric, 2);
	assert_false(formula_result(metric).over_threshold);
	metric_drop_operand(metric, 2);
	assert_true(formula_result(metric).over_threshold);
	assert_false(metric_evaluate(metric, (double[]){ 1, 3 }).over_threshold);
	assert_false(metric_evaluate(metric, (double[]){ NAN, 3 }).over_threshold);
	metric_free(metric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operators_bind_as_in_perf),
		cmocka_unit_test(what_was_not_counted_gives_no_value),
		cmocka_unit_test(settled_conditions_prune_events),
		cmocka_unit_test(names_take_escapes_and_do_without),
		cmocka_unit_test(an_error_points_at_its_column),
		cmocka_unit_test(depth_and_length_are_limited),
		cmocka_unit_test(metrics_use_unscaled_metrics_at_linear_cost),
		cmocka_unit_test(a_cycle_is_refused),
		cmocka_unit_test(a_threshold_judges_unscaled_values_by_the_clauses_that_it_can),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
