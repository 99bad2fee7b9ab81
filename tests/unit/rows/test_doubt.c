/* An untraced switch gives a quiet cgroup another's counts. Every format of stat says how many. */
#include <locale.h>

#include "render/stat.h"
#include "unit/rig.h"
#include "unit/unit.h"
#include "unit/warnings.h"

enum { DOUBT = 4900 };

static void add_doubt(struct rig *rig, uint64_t owner)
{
	struct reading *readings = script_slice(&rig->script, owner, 0);

	readings[rig_counter(rig, RIG_INSTRUCTIONS)].value = DOUBT;
	rig->script.next.slices.at[rig->script.next.slices.len - 1].doubt = true;
}

static void put_in_pod(struct rig *rig, uint64_t id, const char *pod)
{
	struct labels *labels = xcalloc(1, sizeof(*labels));

	labels_set(labels, &labels->value[LABEL_POD], pod);
	labels->settled = true;
	cgroup_tree_find(rig->script.tree, id)->labels = labels;
}

/* The doubt ruins the count of /quiet if that is small, and is nothing to /busy. */
static char *render_scene(stat_renderer *render, uint64_t quiet_count, struct shape shape)
{
	struct output output = { 0 };
	uint64_t quiet, busy;
	struct rig rig;
	size_t size;
	char *text;

	rig_open(&rig, (struct script_machine){ 0 }, PLACE_ALL);
	put_in_pod(&rig, quiet = script_mkdir(&rig.script, SCRIPT_ROOT, "quiet"), "small");
	put_in_pod(&rig, busy = script_mkdir(&rig.script, SCRIPT_ROOT, "busy"), "large");
	rig_ran(&rig, quiet, 0, 1, quiet_count);
	rig_ran(&rig, busy, 0, 500, 1000000000);
	rig_ran(&rig, CGROUP_ID_IDLE, 0, 400, quiet_count);
	add_doubt(&rig, quiet);
	add_doubt(&rig, busy);
	add_doubt(&rig, CGROUP_ID_IDLE);
	rig.request.shape = shape;
	rig_report(&rig);
	output.file = open_memstream(&text, &size);
	render(&output, &rig.report, &(struct stat_style){ .separator = ",", .first = true });
	fclose(output.file);
	rig_close(&rig);
	return text;
}

static void assert_has(stat_renderer *render, struct shape shape, const char *expected)
{
	char *text = render_scene(render, 5000, shape);

	if (!strstr(text, expected))
		fail_msg("no '%s' in\n%s", expected, text);
	free(text);
}

static const struct shape tree, pods = { .grouped = true, .group_by = LABEL_POD };

TEST(the_table_says_how_far_a_figure_may_be_off)
{
	assert_has(render_stat_table, tree, " !5000");
	assert_has(render_stat_table, tree,
		   "untraced switch: instructions of /quiet may be off by 4900\n");
	assert_has(render_stat_table, tree, "instructions of [idle] may be off by 4900\n");
	assert_has(render_stat_table, pods, "instructions of small may be off by 4900\n");
}

TEST(the_table_is_silent_about_harmless_doubt)
{
	char *text = render_scene(render_stat_table, 1000000, tree);

	assert_null(strchr(text, '!'));
	assert_null(strstr(text, "untraced"));
	free(text);
}

TEST(json_and_csv_have_the_amount_whether_or_not_it_matters)
{
	for (int grouped = 0; grouped < 2; grouped++) {
		struct shape shape = grouped ? pods : tree;

		assert_has(render_stat_json, shape, "\"status\": \"partial\", \"doubt\": 4900}");
		assert_has(render_stat_json, shape, "\"status\": \"ok\", \"doubt\": 4900}");
		assert_has(render_stat_json, shape, "\"untraced_switch\": true");
		assert_has(render_stat_csv, shape, ",partial,,,small,,4900");
		assert_has(render_stat_csv, shape, ",ok,,,large,,4900");
	}
}

TEST(perfs_layouts_warn)
{
	stat_renderer *const renderers[] = { render_perf_csv, render_perf_json };

	for (size_t i = 0; i < ARRAY_SIZE(renderers); i++) {
		struct strings warnings = { 0 };

		warnings_catch(&warnings);
		free(render_scene(renderers[i], 5000, (struct shape){ .as_listed = true }));
		assert_int_equal(
			warnings_with(&warnings, "instructions of /quiet may be off by 4900"), 1);
		assert_int_equal(warnings_with(&warnings, "/busy"), 0);
		warnings_end(&warnings);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_says_how_far_a_figure_may_be_off),
		cmocka_unit_test(the_table_is_silent_about_harmless_doubt),
		cmocka_unit_test(json_and_csv_have_the_amount_whether_or_not_it_matters),
		cmocka_unit_test(perfs_layouts_warn),
	};

	setlocale(LC_ALL, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
