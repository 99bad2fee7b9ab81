/* What is recorded comes back exactly, whatever happens to the collector or the clock. */
#include <errno.h>

#include "history/fold.h"
#include "history/names.h"
#include "unit/store_world.h"

static off_t directory_bytes(const struct world *world)
{
	glob_t all = world_files(world, "*");
	off_t bytes = 0;

	for (size_t i = 0; i < all.gl_pathc; i++)
		bytes += size_of(all.gl_pathv[i]);
	globfree(&all);
	return bytes;
}

/* The window has hours, minutes and seconds, and pods come and go in it. */
static void a_window_is_the_sum_of_its_intervals(void **state)
{
	const struct window window = { AT(3600 - 70), AT(2 * 3600 + 130) };
	struct world *world = *state;
	struct tally *by_cpu, *by_socket;

	world_start(world, (struct recording_setup){ .wall_ns = AT(3600 - 100) }, 3);
	by_cpu = world_new_sum(world, PLACE_CPU);
	by_socket = world_new_sum(world, PLACE_SOCKET);
	world_record(world, 30, NS_PER_SEC, NULL);
	world_record(world, 100, NS_PER_SEC, by_cpu);
	recording_remove_pod(&world->recording, world->recording.containers.at[0]);
	recording_add_pod(&world->recording, "job", "run");
	world_record(world, 357, 10 * NS_PER_SEC, by_cpu);
	world_record(world, 130, NS_PER_SEC, by_cpu);
	world_record(world, 20, NS_PER_SEC, NULL);
	tally_merge(by_socket, by_cpu);
	world_save(world, window);
	for (int saved = 0; saved < 2; saved++) {
		world_ask(world, saved ? world->file : world->dir, window, PLACE_CPU);
		assert_same(world->answer, by_cpu);
		world_ask(world, saved ? world->file : world->dir, window, PLACE_SOCKET);
		assert_same(world->answer, by_socket);
	}
	world_ask(world, world->file, ALL_TIME, PLACE_SOCKET);
	assert_same(world->answer, by_socket);
	assert_int_equal(world->warnings.len, 0);
	tally_free(by_cpu);
	tally_free(by_socket);
}

static void every_culprit_is_kept_through_thinning(void **state)
{
	struct world *world = *state;
	struct tally *sum;

	world_start(world, (struct recording_setup){ .wall_ns = AT(3600 - 80) }, 300);
	sum = world_new_sum(world, PLACE_ALL);
	world_record(world, 11, 20 * NS_PER_SEC, sum);
	world_ask(world, world->dir, ALL_TIME, PLACE_ALL);
	assert_true(sum->cells.at[0]->waits.causes.len > 16);
	assert_same(world->answer, sum);
	tally_free(sum);
}

static void a_full_directory_is_thinned_and_its_totals_stay_exact(void **state)
{
	const struct cpuset one_cpu = { { 1 } }, one_socket = { { 3 } };
	struct world *world = *state;
	struct tally *sum;

	world_start(world, (struct recording_setup){ .limits = { NS_PER_DAY, STORE_FEWEST_BYTES } },
		    6);
	sum = world_new_sum(world, PLACE_SOCKET);
	world_record(world, 1500, NS_PER_SEC, sum);
	assert_in_range(directory_bytes(world), STORE_FEWEST_BYTES / 2, STORE_FEWEST_BYTES);
	assert_int_equal(warnings_with(&world->warnings, "--max-disk is too small"), 1);
	world_ask(world, world->dir, ALL_TIME, PLACE_CPU);
	assert_int_equal(world->answer->places.kind, PLACE_SOCKET);
	assert_same(world->answer, sum);
	world_ask(world, world->dir, (struct window){ AT(1490), AT(1500) }, PLACE_CPU);
	assert_int_equal(world->answer->places.kind, PLACE_CPU);
	assert_int_equal(world_open(world, world->dir, ALL_TIME, &one_cpu), 0);
	assert_int_equal(world_recall(world, ALL_TIME, PLACE_ALL), -EINVAL);
	assert_int_equal(world_open(world, world->dir, ALL_TIME, &one_socket), 0);
	assert_int_equal(world_recall(world, ALL_TIME, PLACE_ALL), 0);
	tally_free(sum);
}

static void names_count_against_the_limit_too(void **state)
{
	struct world *world = *state;
	struct recording *recording = &world->recording;

	world_start(world, (struct recording_setup){ .limits = { NS_PER_DAY, STORE_FEWEST_BYTES } },
		    1);
	for (int second = 0; second < 200; second++) {
		for (int i = 0; i < 40; i++)
			recording_remove_pod(recording, recording_add_pod(recording, "job", "run"));
		world_record(world, 1, NS_PER_SEC, NULL);
		assert_in_range(directory_bytes(world), 0, STORE_FEWEST_BYTES);
	}
}

static void history_older_than_the_retention_goes(void **state)
{
	struct world *world = *state;

	world_start(world,
		    (struct recording_setup){ .limits = { NS_PER_HOUR, STORE_DEFAULT_BYTES } }, 1);
	world_record(world, 36, 5 * NS_PER_MINUTE, NULL);
	world_ask(world, world->dir, ALL_TIME, PLACE_ALL);
	assert_int_equal(world->answer->end_ns, AT(3 * 3600));
	assert_in_range(world->answer->elapsed_ns, NS_PER_HOUR, NS_PER_HOUR + 25 * NS_PER_MINUTE);
}

/* Both boots give the same ids to other pods, and the second counts one event less. */
static void history_runs_on_across_a_reboot_with_a_gap(void **state)
{
	struct world *world = *state;
	struct held_times held = { 0 };
	uint64_t cycles = 0;
	const struct column_cpus *faults;

	for (int boot = 0; boot < 2; boot++) {
		struct tally *sum;

		world_start(world,
			    (struct recording_setup){ .boot = boot ? "second" : "first",
						      .seed = boot,
						      .wall_ns = AT(boot * 100),
						      .without_faults = boot },
			    2);
		sum = world_new_sum(world, PLACE_ALL);
		world_record(world, 10, NS_PER_SEC, sum);
		cycles += total_of(sum, "cycles");
		tally_free(sum);
	}
	world_ask(world, world->dir, ALL_TIME, PLACE_ALL);
	assert_int_equal(world->answer->elapsed_ns, 20 * NS_PER_SEC);
	assert_int_equal(total_of(world->answer, "cycles"), cycles);
	assert_int_equal(world->answer->cells.len, 4);
	assert_int_equal(warnings_with(&world->warnings, "only a part of it: page-faults"), 1);
	faults = &world->answer->cpus[columns_find(world->feed->columns, "page-faults")];
	assert_true(cpuset_count(&faults->counted) && cpuset_count(&faults->failed));
	assert_int_equal(cpuset_count(&world->answer->cpus[0].failed), 0);
	assert_int_equal(world->feed->survey(world->feed, ALL_TIME, &held, &world->err), 0);
	assert_int_equal(held.len, 2);
	assert_int_equal(held.at[0].end_ns, AT(10));
	assert_int_equal(held.at[1].start_ns, AT(100));
	vec_free(&held);
}

static void no_step_of_the_clock_loses_counts(void **state)
{
	struct world *world = *state;
	struct tally *sum;

	world_start(world, (struct recording_setup){ 0 }, 2);
	sum = world_new_sum(world, PLACE_ALL);
	world_record(world, 70, NS_PER_SEC, sum);
	world->recording.wall_offset_ns -= 30 * NS_PER_SEC;
	world_record(world, 70, NS_PER_SEC, sum);
	world->recording.wall_offset_ns += 400 * NS_PER_DAY;
	world_record(world, 70, NS_PER_SEC, sum);
	world_ask(world, world->dir, ALL_TIME, PLACE_ALL);
	assert_same(world->answer, sum);
	world_ask(world, world->dir, (struct window){ AT(50), AT(60) }, PLACE_ALL);
	assert_int_equal(world->answer->elapsed_ns, 20 * NS_PER_SEC);
	tally_free(sum);
}

static void a_cpu_that_comes_online_late_has_its_place(void **state)
{
	struct world *world = *state;
	struct topology *topology = &world->recording.script.topology;
	struct tally *sum;

	world_start(world, (struct recording_setup){ 0 }, 4);
	sum = world_new_sum(world, PLACE_CORE);
	topology->known = topology->online = (struct cpuset){ { 3 } };
	world_record(world, 5, NS_PER_SEC, sum);
	topology->known = topology->online = (struct cpuset){ { 15 } };
	world_record(world, 5, NS_PER_SEC, sum);
	world_ask(world, world->dir, ALL_TIME, PLACE_CORE);
	assert_int_equal(world->answer->places.list.len, 4);
	assert_same(world->answer, sum);
	tally_free(sum);
}

static void counts_from_below_the_deepest_level_stay_in_their_ancestors(void **state)
{
	struct world *world = *state;
	struct recording *recording = &world->recording;
	struct cgroup *deep;

	world_start(world, (struct recording_setup){ 0 }, 1);
	deep = recording->containers.at[0];
	while (deep->depth < NAMES_DEPTH_MAX + 3)
		deep = cgroup_tree_add(recording->script.tree, 1000000 + deep->depth, deep->id,
				       "d");
	recording->containers.at[0] = deep;
	world_record(world, 1, NS_PER_SEC, NULL);
	world_ask(world, world->dir, ALL_TIME, PLACE_ALL);
	assert_int_equal(world->answer->cells.len, 1);
	assert_int_equal(world->answer->cells.at[0]->key.cgroup->depth, NAMES_DEPTH_MAX);
	assert_int_equal(total_of(world->answer, "cycles"), total_of(recording->tally, "cycles"));
}

static void few_removed_subtrees_are_folded_too_if_they_are_large(void **state)
{
	enum { SUBTREES = 400, EACH = 40, FIRST_ID = 1000000 };
	struct world *world = *state;
	struct cgroup_tree *tree;
	struct folder folder;
	struct tally *tally;

	world_start(world, (struct recording_setup){ 0 }, 0);
	tree = world->recording.script.tree;
	folder = (struct folder){ .tree = tree };
	tally = world->answer = world_new_sum(world, PLACE_ALL);
	for (uint64_t top = FIRST_ID; top < FIRST_ID + SUBTREES * EACH; top += EACH) {
		for (uint64_t id = top; id < top + EACH; id++)
			tally_counts(
				tally,
				cgroup_tree_add(tree, id, id == top ? tree->root->id : top, "job"),
				0)
				->value = 1;
		for (uint64_t id = top + EACH; id-- > top;)
			cgroup_tree_remove(tree, id, 1);
	}
	assert_true(fold_removed(&folder, tally, 2, FOLD_KEEPS));
	assert_int_equal(tally->cells.len, FOLD_KEEPS * FOLD_UNIT + 1);
	assert_int_equal(total_of(tally, tally->columns->at[0].name), SUBTREES * EACH);
	tally_clear(tally);
	folder_free(&folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		world_test(a_window_is_the_sum_of_its_intervals),
		world_test(every_culprit_is_kept_through_thinning),
		world_test(a_full_directory_is_thinned_and_its_totals_stay_exact),
		world_test(names_count_against_the_limit_too),
		world_test(history_older_than_the_retention_goes),
		world_test(history_runs_on_across_a_reboot_with_a_gap),
		world_test(no_step_of_the_clock_loses_counts),
		world_test(a_cpu_that_comes_online_late_has_its_place),
		world_test(counts_from_below_the_deepest_level_stay_in_their_ancestors),
		world_test(few_removed_subtrees_are_folded_too_if_they_are_large),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
