/* Tasks from the notes of their rows to a report, where a live test has no way to set the scene. */
#include "base/clock.h"
#include "rows/task_rows.h"
#include "tally/task_tally.h"
#include "unit/rig.h"
#include "unit/unit.h"

struct scene {
	struct rig rig;
	struct task *tasks;
	uint64_t app;
};

static int set_up(void **state)
{
	struct scene *scene = *state = xcalloc(1, sizeof(*scene));

	rig_open(&scene->rig, (struct script_machine){ .cores = 2 }, PLACE_ALL);
	scene->app = script_mkdir(&scene->rig.script, SCRIPT_ROOT, "app");
	scene->rig.request.shape.tasks.level = TASKS_PROCESSES;
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	report_free(&scene->rig.report);
	tally_clear(scene->rig.tally);
	tasks_free(&scene->tasks);
	rig_close(&scene->rig);
	free(scene);
	return 0;
}

static struct task *note(struct scene *scene, uint32_t pid, uint32_t tid, const char *comm,
			 uint64_t named_ns)
{
	struct task_note note = { scene->app, pid, tid, .named_ns = named_ns };

	memcpy(note.process_comm, comm, strnlen(comm, TASK_COMM_BYTES));
	tasks_note(&scene->tasks, OWNER_TASK | tid, &note, named_ns);
	return tasks_find(scene->tasks, OWNER_TASK | tid);
}

/* Returns its readings. */
static struct reading *ran(struct scene *scene, struct task *task, int cpu, uint64_t ms)
{
	struct snapshot *next = &scene->rig.script.next;

	assert_true(task_find_cgroup(task, scene->rig.script.tree));
	rig_ran(&scene->rig, scene->app, cpu, ms, ms * NS_PER_MS);
	next->slices.at[next->slices.len - 1].task = task;
	return next->readings.at + next->readings.len - next->counters;
}

static const struct figure *figure_of(const struct scene *scene, const char *title, int column)
{
	vec_each(row, &scene->rig.report.rows)
		if (strcmp(row->title, title) == 0)
			return &row->figures[column];
	fail_msg("no row is called %s", title);
	return NULL;
}

static void multiplex(struct scene *scene, struct reading *readings, uint64_t one_in)
{
	for (int column = RIG_CYCLES; column <= RIG_INSTRUCTIONS; column++) {
		struct reading *reading = &readings[rig_counter(&scene->rig, column)];

		reading->value = one_in ? reading->value / one_in : 0;
		reading->running = one_in ? reading->running / one_in : 0;
	}
}

static void scaled_counts_add_up_exactly(void **state)
{
	struct scene *scene = *state;

	multiplex(scene, ran(scene, note(scene, 1, 1, "a", 1), 0, 100), 3);
	multiplex(scene, ran(scene, note(scene, 2, 2, "b", 1), 0, 10), 7);
	rig_report(&scene->rig);
	assert_int_equal(figure_of(scene, "a (1)", RIG_CYCLES)->status, STATUS_SCALED);
	assert_int_equal(figure_of(scene, "a (1)", RIG_CYCLES)->count +
				 figure_of(scene, "b (2)", RIG_CYCLES)->count,
			 figure_of(scene, "app", RIG_CYCLES)->self_count);
	assert_int_equal(scene->rig.report.rows.len, 6);
}

static void a_task_that_never_had_the_counter_leaves_its_cgroup_scaled(void **state)
{
	struct scene *scene = *state;

	ran(scene, note(scene, 1, 1, "a", 1), 0, 100);
	multiplex(scene, ran(scene, note(scene, 2, 2, "b", 1), 0, 10), 0);
	rig_report(&scene->rig);
	assert_int_equal(figure_of(scene, "b (2)", RIG_CYCLES)->status, STATUS_NOT_COUNTED);
	assert_int_equal(figure_of(scene, "app", RIG_CYCLES)->status, STATUS_SCALED);
	assert_int_equal(figure_of(scene, "app", RIG_CYCLES)->count, 220 * NS_PER_MS);
}

static void threads_make_one_process_with_its_latest_name(void **state)
{
	struct scene *scene = *state;

	ran(scene, note(scene, 1, 2, "sixteen bytes ...", 30), 0, 100);
	ran(scene, note(scene, 1, 2, "older", 20), 1, 10);
	ran(scene, note(scene, 1, 1, "oldest", 10), 1, 1);
	rig_ran(&scene->rig, scene->app, 0, 5, 0);
	rig_report(&scene->rig);
	assert_int_equal(figure_of(scene, "sixteen bytes . (1)", RIG_CLOCK)->count,
			 111 * NS_PER_MS);
	assert_int_equal(figure_of(scene, OTHER_TASKS, RIG_CLOCK)->count, 5 * NS_PER_MS);
}

static void refused_tasks_make_tasks_partial_and_not_their_cgroup(void **state)
{
	struct scene *scene = *state;

	ran(scene, note(scene, 1, 1, "a", 1), 0, 100);
	scene->rig.script.next.tasks_incomplete = true;
	rig_report(&scene->rig);
	assert_int_equal(figure_of(scene, "a (1)", RIG_CLOCK)->status, STATUS_PARTIAL);
	assert_int_equal(figure_of(scene, "app", RIG_CLOCK)->status, STATUS_OK);
}

static void a_task_is_freed_once_old_and_in_no_tally(void **state)
{
	struct scene *scene = *state;
	const struct cgroup *app = cgroup_tree_find(scene->rig.script.tree, scene->app);

	ran(scene, note(scene, 1, 1, "held", 1), 0, 1);
	note(scene, 2, 2, "old", 1);
	note(scene, 3, 3, "recent", 10);
	script_read(&scene->rig.script, NS_PER_SEC, scene->rig.tally);
	tasks_prune(&scene->tasks, 10);
	assert_non_null(tasks_find(scene->tasks, OWNER_TASK | 1));
	assert_null(tasks_find(scene->tasks, OWNER_TASK | 2));
	assert_non_null(tasks_find(scene->tasks, OWNER_TASK | 3));
	tally_clear(scene->rig.tally);
	tasks_prune(&scene->tasks, 11);
	assert_null(scene->tasks);
	assert_int_equal(app->holds, 0);
}

static void uncore_keeps_its_row_where_cgroups_have_none(void **state)
{
	struct scene *scene = *state;
	struct task *task = note(scene, 1, 1, "a", 1);
	struct listed_task one = { .pid = 1, .cgroup = scene->rig.script.tree->root };
	struct task_list list = { &one, 1, 1 };

	for (int listed = 0; listed < 2; listed++) {
		ran(scene, task, 0, 100);
		script_slice(&scene->rig.script, CGROUP_ID_UNCORE, 0);
		scene->rig.request.shape.tasks.alone = !listed;
		scene->rig.request.shape.tasks.listed = listed ? &list : NULL;
		rig_report(&scene->rig);
		assert_int_equal(scene->rig.report.rows.len, 2);
		assert_int_equal(figure_of(scene, "a (1)", RIG_CLOCK)->status, STATUS_OK);
		assert_non_null(rig_row(&scene->rig, "[uncore]", "S0"));
	}
}

#define scene_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

TEST(a_note_of_another_task_under_the_same_key_is_refused)
{
	struct task_note first = { 5, 10, .process_start = 100, .named_ns = 1,
				   .process_comm = "a" };
	struct task_note second = { 5, 10, .process_start = 200, .named_ns = 2,
				    .process_comm = "b" };
	struct task *tasks = NULL;

	assert_true(tasks_note(&tasks, OWNER_TASK | 10, &first, 1));
	assert_false(tasks_note(&tasks, OWNER_TASK | 10, &second, 2));
	assert_string_equal(tasks_find(tasks, OWNER_TASK | 10)->process_comm, "a");
	tasks_free(&tasks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_note_of_another_task_under_the_same_key_is_refused),
		scene_test(scaled_counts_add_up_exactly),
		scene_test(a_task_that_never_had_the_counter_leaves_its_cgroup_scaled),
		scene_test(threads_make_one_process_with_its_latest_name),
		scene_test(refused_tasks_make_tasks_partial_and_not_their_cgroup),
		scene_test(a_task_is_freed_once_old_and_in_no_tally),
		scene_test(uncore_keeps_its_row_where_cgroups_have_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
