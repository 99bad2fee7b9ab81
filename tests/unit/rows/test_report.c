/* Which rows a report has, in what order, and with what metrics. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "rows/repeats.h"
#include "unit/rig.h"
#include "unit/unit.h"

/* On two sockets of two CPUs: /a/x is busy, /a/y less, /b between them, and /c never runs. */
static void open_tree(struct rig *rig, enum place_kind places)
{
	struct script *script = &rig->script;
	uint64_t a;

	rig_open(rig, (struct script_machine){ .sockets = 2, .cores = 2 }, places);
	a = script_mkdir(script, SCRIPT_ROOT, "a");
	rig_ran(rig, script_mkdir(script, a, "y"), 0, 100, 400 * NS_PER_MS);
	rig_ran(rig, script_mkdir(script, a, "x"), 2, 500, 500 * NS_PER_MS);
	rig_ran(rig, script_mkdir(script, SCRIPT_ROOT, "b"), 1, 200, 1200 * NS_PER_MS);
	script_mkdir(script, SCRIPT_ROOT, "c");
	rig_ran(rig, CGROUP_ID_IDLE, 3, 1000, 0);
}

static void select_paths(struct rig *rig, const char *first, const char *second)
{
	struct selection_request request = { 0 };
	struct error err;

	strings_add(&request.paths, first);
	if (second)
		strings_add(&request.paths, second);
	assert_int_equal(selection_new(&request, NULL, rig->script.tree, NULL,
				       &rig->request.selection, &err),
			 0);
	selection_request_free(&request);
}

/* Each row is its title, after a dot for each level. */
static void assert_outline(struct rig *rig, const char *expected)
{
	char outline[256] = "";

	rig_report(rig);
	vec_each(row, &rig->report.rows)
		snprintf(outline + strlen(outline), sizeof(outline) - strlen(outline), "%s%.*s%s",
			 *outline ? " " : "", row->level, "........", row->title);
	assert_string_equal(outline, expected);
}

TEST(rows_are_what_ran_as_a_tree_with_the_busiest_first)
{
	struct rig rig;

	open_tree(&rig, PLACE_ALL);
	assert_outline(&rig, "/ .a ..x ..y .b [idle] [lost]");
	assert_int_equal(rig_figure(&rig, "/a", "all", "cpu-clock")->count, 600 * NS_PER_MS);
	assert_int_equal(rig_figure(&rig, "/a", "all", "cpu-clock")->self_count, 0);
	assert_float_equal(rig_figure(&rig, "/", "all", "cpus")->value, 0.8, 1e-6);
	assert_float_equal(rig_figure(&rig, "/", "all", "ghz")->value, 2, 1e-6);
	rig_close(&rig);
}

TEST(shapes_sort_and_cut_the_tree)
{
	const struct {
		struct shape shape;
		const char *outline;
	} cases[] = {
		{ { .sort = "IPC" }, "/ .b .a ..y ..x [idle] [lost]" },
		{ { .sort = "name", .reverse = true }, "/ .b .a ..y ..x [idle] [lost]" },
		{ { .has_depth = true, .depth = 1 }, "/ .a .b [idle] [lost]" },
		{ { .has_depth = true }, "/ [idle] [lost]" },
		{ { .limit = 3 }, "/ .a ..x" },
		{ { .sort = "ipc", .limit = 3 }, "/ .b .a/y" },
		{ { .flat = true }, "/ /a /a/x /b /a/y [idle] [lost]" },
		{ { .own = true }, "/a/x /b /a/y / [idle] [lost]" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rig rig;

		open_tree(&rig, PLACE_ALL);
		rig.request.shape = cases[i].shape;
		assert_outline(&rig, cases[i].outline);
		rig_close(&rig);
	}
}

TEST(a_selected_cgroup_that_did_not_run_is_a_true_zero)
{
	struct rig rig;

	open_tree(&rig, PLACE_SOCKET);
	select_paths(&rig, "c", "/a/x");
	assert_outline(&rig, "/a/x /c /a/x /c");
	assert_int_equal(rig_figure(&rig, "/a/x", "S1", "cpu-clock")->count, 500 * NS_PER_MS);
	assert_int_equal(rig_figure(&rig, "/a/x", "S0", "cycles")->status, STATUS_OK);
	assert_int_equal(rig_figure(&rig, "/c", "S1", "cycles")->status, STATUS_OK);
	assert_int_equal(rig_figure(&rig, "/c", "S1", "cycles")->count, 0);
	assert_true(isnan(rig_figure(&rig, "/c", "S1", "ipc")->value));
	assert_int_equal(rig_row(&rig, "/c", "S1")->cpus, 2);
	rig_close(&rig);
}

TEST(depth_opens_a_selected_cgroup)
{
	struct rig rig;

	open_tree(&rig, PLACE_ALL);
	select_paths(&rig, "/a", NULL);
	rig.request.shape = (struct shape){ .has_depth = true, .depth = 1 };
	assert_outline(&rig, "/a .x .y");
	rig_close(&rig);
}

TEST(each_place_has_its_own_metrics)
{
	struct rig rig;

	open_tree(&rig, PLACE_SOCKET);
	rig_report(&rig);
	assert_float_equal(rig_figure(&rig, "/a", "S0", "ipc")->value, 2, 1e-6);
	assert_float_equal(rig_figure(&rig, "/a", "S1", "ipc")->value, 0.5, 1e-6);
	assert_float_equal(rig_figure(&rig, "/", "S0", "ipc")->value, 1600.0 / 600, 1e-6);
	rig_close(&rig);
}

static uint64_t make_pod(struct rig *rig, uint64_t parent, const char *name, const char *space)
{
	uint64_t id = script_mkdir(&rig->script, parent, name);
	struct labels *labels = xcalloc(1, sizeof(*labels));

	labels->value[LABEL_POD] = xstrdup("web");
	labels->value[LABEL_NAMESPACE] = xstrdup(space);
	labels->settled = true;
	cgroup_tree_find(rig->script.tree, id)->labels = labels;
	return id;
}

TEST(groups_count_nothing_twice_and_keep_namespaces_apart)
{
	struct rig rig;
	uint64_t pod;

	rig_open(&rig, (struct script_machine){ 0 }, PLACE_ALL);
	pod = make_pod(&rig, SCRIPT_ROOT, "p1", "prod");
	rig_ran(&rig, pod, 0, 10, 1);
	rig_ran(&rig, make_pod(&rig, pod, "child", "prod"), 0, 30, 2);
	rig_ran(&rig, make_pod(&rig, SCRIPT_ROOT, "p2", "test"), 0, 20, 4);
	rig_ran(&rig, SCRIPT_ROOT, 0, 5, 8);
	rig.request.shape = (struct shape){ .grouped = true, .group_by = LABEL_POD };
	assert_outline(&rig, "prod/web test/web (none) [idle] [lost]");
	assert_int_equal(rig.report.rows.at[0].figures[RIG_INSTRUCTIONS].count, 3);
	assert_string_equal(rig.report.rows.at[0].labels.value[LABEL_NAMESPACE], "prod");
	assert_int_equal(rig.report.rows.at[2].figures[RIG_INSTRUCTIONS].count, 8);
	rig_close(&rig);
}

TEST(repeats_give_the_mean_and_its_error_for_a_path_made_anew)
{
	static const uint64_t runs[] = { 90, 100, 110 };
	const struct figure *figure;
	struct repeats *repeats;
	struct rig rig;

	rig_open(&rig, (struct script_machine){ 0 }, PLACE_ALL);
	select_paths(&rig, "/job", NULL);
	repeats = repeats_new(&rig.request, PLACE_ALL);
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		uint64_t job = script_mkdir(&rig.script, SCRIPT_ROOT, "job");

		rig_ran(&rig, job, 0, 1, runs[i]);
		cgroup_tree_remove(rig.script.tree, job, rig.script.now_ns + 1);
		script_read(&rig.script, NS_PER_SEC, rig.tally);
		repeats_add(repeats, rig.tally);
		tally_clear(rig.tally);
	}
	repeats_report(repeats, &rig.report);
	assert_int_equal(rig.report.rows.len, 1);
	figure = rig_figure(&rig, "/job", "all", "instructions");
	assert_int_equal(figure->count, 100);
	assert_float_equal(figure->spread, 10 / sqrt(3) / 100, 1e-6);
	assert_float_equal(rig.report.seconds, 1, 1e-6);
	repeats_free(repeats);
	rig_close(&rig);
}

TEST(a_sort_key_that_is_not_counted_is_refused)
{
	struct error err;
	struct rig rig;

	open_tree(&rig, PLACE_ALL);
	rig.request.shape.sort = "cylces";
	assert_int_not_equal(report_check(&rig.request, &err), 0);
	assert_true(err.usage);
	assert_non_null(strstr(err.text, "did you mean 'cycles'"));
	rig_close(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_are_what_ran_as_a_tree_with_the_busiest_first),
		cmocka_unit_test(shapes_sort_and_cut_the_tree),
		cmocka_unit_test(a_selected_cgroup_that_did_not_run_is_a_true_zero),
		cmocka_unit_test(depth_opens_a_selected_cgroup),
		cmocka_unit_test(each_place_has_its_own_metrics),
		cmocka_unit_test(groups_count_nothing_twice_and_keep_namespaces_apart),
		cmocka_unit_test(repeats_give_the_mean_and_its_error_for_a_path_made_anew),
		cmocka_unit_test(a_sort_key_that_is_not_counted_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
