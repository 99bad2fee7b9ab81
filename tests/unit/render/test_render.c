/* The formats of stat, for the statuses and widths that a machine without a PMU never shows. */
#include <locale.h>

#include "base/clock.h"
#include "base/escape.h"
#include "render/number.h"
#include "render/stat.h"
#include "unit/rig.h"
#include "unit/unit.h"

/* /web is multiplexed, and the counter never ran for its child. */
static void open_report(struct rig *rig, const char *child_name)
{
	const uint64_t ns = 500 * NS_PER_MS;
	struct reading *readings;
	uint64_t web;

	rig_open(rig, (struct script_machine){ 0 }, PLACE_ALL);
	web = script_mkdir(&rig->script, SCRIPT_ROOT, "web");
	readings = script_slice(&rig->script, web, 0);
	readings[rig_counter(rig, RIG_CLOCK)] = (struct reading){ ns, ns, ns };
	readings[rig_counter(rig, RIG_CYCLES)] = (struct reading){ ns, ns, ns / 2 };
	readings[rig_counter(rig, RIG_INSTRUCTIONS)] = (struct reading){ 3 * ns, ns, ns / 2 };
	readings = script_slice(&rig->script, script_mkdir(&rig->script, web, child_name), 0);
	readings[rig_counter(rig, RIG_CLOCK)] = (struct reading){ 1000, 1000, 1000 };
	readings[rig_counter(rig, RIG_CYCLES)].enabled = 1000;
	readings[rig_counter(rig, RIG_INSTRUCTIONS)].enabled = 1000;
	rig_report(rig);
}

static char *rendered(stat_renderer *render, size_t width, const char *child_name)
{
	const struct stat_style style = { .separator = ";", .first = true };
	struct output output = { .width = width };
	struct rig rig;
	size_t size;
	char *text;

	open_report(&rig, child_name);
	output.file = open_memstream(&text, &size);
	render(&output, &rig.report, &style);
	fclose(output.file);
	rig_close(&rig);
	return text;
}

static void assert_has(stat_renderer *render, const char *child_name, const char *expected)
{
	char *text = rendered(render, 80, child_name);

	if (!strstr(text, expected))
		fail_msg("no '%s' in\n%s", expected, text);
	free(text);
}

TEST(the_table_marks_what_is_not_exact)
{
	char *text = rendered(render_stat_table, 80, "job");

	assert_string_equal(text, "1.000 s on 1 CPU\n"
				  "CGROUP     cpus    ipc    ghz  cpu-clock  cycles  instructions\n"
				  "/          0.50  ~3.00  ~2.00      500ms  ~1.00G        ~3.00G\n"
				  "└─web      0.50  ~3.00  ~2.00      500ms  ~1.00G        ~3.00G\n"
				  "  └─job  <0.001      -      -     1.00us       -             -\n"
				  "[idle]        0      -      -          0       0             0\n"
				  "[lost]        0      -      -          0       0             0\n"
				  "~ scaled: counted as little as 49% of the time\n"
				  "- not counted\n");
	free(text);
}

TEST(a_narrow_table_wraps_and_loses_no_event)
{
	for (size_t width = 30; width < 140; width += 3) {
		char *text = rendered(render_stat_table, width,
				      "日本語のとても長い名前\033[2J-and-then-some-more-of-it");
		char *rest = text;

		assert_non_null(strstr(text, "~1.00G"));
		assert_non_null(strstr(text, "~3.00G"));
		assert_null(strchr(text, '\033'));
		for (char *line; (line = strsep(&rest, "\n")) && *line != '~';)
			assert_in_range(text_width(line), 0, width);
		free(text);
	}
}

TEST(no_format_shows_zero_for_what_was_not_counted)
{
	assert_has(
		render_stat_json, "job",
		"\"cycles\": {\"value\": null, \"self\": null, \"unit\": \"\", \"coverage\": 0.0, "
		"\"status\": \"not-counted\"}");
	assert_has(render_stat_csv, "job", ",event,cycles,,,,0,not-counted,");
	assert_has(render_perf_csv, "job", "\n<not counted>;;cycles;web/job;0;0.00;;\n");
	assert_has(render_perf_json, "job", "{\"counter-value\" : \"<not counted>\"");
}

TEST(perfs_layout_has_coverage_and_remarks)
{
	assert_has(render_perf_csv, "job", "\n1000000000;;cycles;web;250000000;50.00;2.000;GHz\n");
	assert_has(render_perf_csv, "job",
		   ";instructions;web;250000000;50.00;3.000;insn per cycle\n");
	assert_has(render_perf_csv, "a;\"b", ";\"web/a;\"\"b\";");
	assert_has(render_stat_csv, "a,b", ",\"/web/a,b\",");
}

TEST(numbers_keep_three_digits)
{
	static const struct {
		double value;
		const char *unit, *text;
	} cases[] = {
		{ 999.6, "", "1.00k" },	   { 12345678, "", "12.3M" }, { 0.0123, "", "0.012" },
		{ 1e-9, "", "<0.001" },	   { -1500, "", "-1.50k" },   { 999999, "ns", "1.00ms" },
		{ 3.6e15, "ns", "1000h" }, { 41.04, "%", "41.0%" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct number_text number = number_human(cases[i].value, cases[i].unit);

		assert_string_equal(number.text, cases[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_marks_what_is_not_exact),
		cmocka_unit_test(a_narrow_table_wraps_and_loses_no_event),
		cmocka_unit_test(no_format_shows_zero_for_what_was_not_counted),
		cmocka_unit_test(perfs_layout_has_coverage_and_remarks),
		cmocka_unit_test(numbers_keep_three_digits),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
