/* The causes and the histogram of one victim's waits. */
#include "tally/waits.h"
#include "unit/cgroups.h"
#include "unit/stage.h"
#include "unit/unit.h"

enum { MS = 1000000, SEVERAL_RAN = 1 };

static uint64_t time_of(const struct waits *waits, int kind, const struct cgroup *cgroup)
{
	vec_each(cause, &waits->causes)
		if (cause->reason + cause->several == kind && cause->cgroup == cgroup)
			return wait_sum(cause->by_length, 0);
	return 0;
}

TEST(a_trim_keeps_a_rare_stall_and_says_where_the_rest_are)
{
	struct cgroup_tree *tree = cgroup_tree_new(1);
	struct cgroup *victim = cgroups_make(tree, "/pod/app"),
		      *sidecar = cgroups_make(tree, "/pod/log");
	struct cgroup *hog = cgroups_make(tree, "/hog"), *stall = cgroups_make(tree, "/stall");
	const struct cause causes[] = {
		{ sidecar, REASON_CPU_RAN, .by_length = { 30 } },
		{ hog, REASON_CPU_RAN, .by_length = { 0, 900 } },
		{ stall, REASON_CPU_RAN, .by_length = { 0, 0, 20 } },
		{ cgroups_make(tree, "/b"), REASON_CPU_RAN, .by_length = { 100 } },
		{ victim, REASON_CPU_RAN, .by_length = { 1 } },
		{ cgroups_make(tree, "/c"), REASON_CPU_RAN, .by_length = { 200 } },
		{ NULL, REASON_CPU_IDLE, .by_length = { 2 } },
	};
	struct waits waits = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		waits_add_cause(&waits, victim, &causes[i]);
	waits_trim(&waits, victim, 2);
	assert_int_equal(waits.causes.len, 6);
	assert_int_equal(time_of(&waits, REASON_CPU_RAN, hog), 900);
	assert_int_equal(time_of(&waits, REASON_CPU_RAN, stall), 20);
	assert_int_equal(time_of(&waits, REASON_CPU_RAN, victim), 1);
	assert_int_equal(time_of(&waits, SEVERAL_RAN, victim->parent), 30);
	assert_int_equal(time_of(&waits, SEVERAL_RAN, tree->root), 300);
	assert_int_equal(time_of(&waits, REASON_CPU_IDLE, NULL), 2);
	assert_int_equal(sidecar->holds, 0);
	waits_free(&waits);
	assert_int_equal(hog->holds, 0);
	cgroup_tree_free(tree);
}

TEST(any_number_of_culprits_takes_bounded_memory_and_loses_no_time)
{
	struct cgroup_tree *tree = cgroup_tree_new(1);
	struct cgroup *victim = cgroups_make(tree, "/victim");
	struct waits waits = { 0 };
	uint64_t sum = 0;

	for (uint64_t i = 0; i < 40000; i++)
		waits_add_cause(&waits, victim,
				&(struct cause){ cgroup_tree_add(tree, 1000 + i, 1, "job"),
						 REASON_CPU_RAN, .by_length = { 3 } });
	vec_each(cause, &waits.causes)
		sum += wait_sum(cause->by_length, 0);
	assert_int_equal(sum, 120000);
	assert_true(waits.causes.len < (size_t)2 * MAX_CULPRITS);
	waits_free(&waits);
	cgroup_tree_free(tree);
}

TEST(quantiles_lie_in_their_buckets_and_never_pass_the_longest)
{
	struct waits waits = { .longest = (uint64_t)40 * MS };

	assert_int_equal(waits_quantile(&waits, 0.5), 0);
	waits_add_lengths(&waits, 64, 1); /* 33.6 to 41.9 ms */
	waits_add_lengths(&waits, 4, 49); /* 1,024 to 1,280 ns */
	waits_add_lengths(&waits, 44, 1); /* 1.05 to 1.31 ms */
	waits_add_lengths(&waits, 4, 49);
	assert_int_equal(waits_count(&waits), 100);
	assert_in_range(waits_quantile(&waits, 0.5), 1024, 1279);
	assert_in_range(waits_quantile(&waits, 0.99), 1 << 20, 5 << 18);
	assert_int_equal(waits_quantile(&waits, 1), 40 * MS);
	waits_free(&waits);
}

STAGE_TEST(a_client_gets_the_waits_and_a_culprit_that_is_gone)
{
	struct cgroup_tree *tree = stage->host->tree;
	struct cgroup *victim = cgroups_make(tree, "/victim"), *gone = cgroups_make(tree, "/gone");
	const uint64_t gone_id = gone->id;
	struct cell *cell;

	stage->column[CYCLES] = (struct column){ "cpu-wait", "ns", 1, .reasons = REASONS_CPU_WAIT };
	cgroup_tree_remove(tree, gone_id, stage->now);
	cell = tally_cell(stage->tally, victim, 1);
	waits_add_cause(&cell->waits, cell->key.cgroup,
			&(struct cause){ gone, REASON_CPU_RAN, .by_length = { 5, 0, 70 } });
	waits_add_cause(&cell->waits, cell->key.cgroup,
			&(struct cause){ NULL, REASON_CPU_LIMIT, .by_length = { 0, 9 } });
	waits_add_cause(&cell->waits, cell->key.cgroup,
			&(struct cause){ NULL, REASON_CPU_IDLE, .by_length = { 1 } });
	waits_add_lengths(&cell->waits, WAIT_BUCKETS - 1, 3);
	cell->waits.longest = 70;
	stage_end_interval(stage);

	stage_connect(stage, NULL, PLACE_ALL);
	assert_int_equal(SERVED(stage, stage->client->recall(stage->client, 0, stage->now,
							     stage->answer, &stage->err)),
			 0);
	tree = stage->client->tree;
	cell = tally_cell(stage->answer, cgroup_tree_find(tree, victim->id), 1);
	assert_string_equal(cgroup_tree_find(tree, gone_id)->path, "/gone");
	assert_int_equal(time_of(&cell->waits, REASON_CPU_RAN, cgroup_tree_find(tree, gone_id)),
			 75);
	assert_int_equal(cell->waits.causes.at[2].by_length[FIRST_LONG_WAIT_CLASS], 70);
	assert_int_equal(time_of(&cell->waits, REASON_CPU_LIMIT, NULL), 9);
	assert_int_equal(time_of(&cell->waits, REASON_CPU_IDLE, NULL), 1);
	assert_int_equal(cell->waits.buckets.at->index, WAIT_BUCKETS - 1);
	assert_int_equal(waits_count(&cell->waits), 3);
	assert_int_equal(cell->waits.longest, 70);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_trim_keeps_a_rare_stall_and_says_where_the_rest_are),
		cmocka_unit_test(any_number_of_culprits_takes_bounded_memory_and_loses_no_time),
		cmocka_unit_test(quantiles_lie_in_their_buckets_and_never_pass_the_longest),
		stage_test(a_client_gets_the_waits_and_a_culprit_that_is_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
