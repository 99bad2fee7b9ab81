/* What a collector answers: counts, cgroups and history. */
#include <errno.h>

#include "unit/cgroups.h"
#include "unit/scratch.h"
#include "unit/stage.h"
#include "unit/unit.h"

static void fault(struct stage *stage, const char *path, int cpu, uint64_t faults)
{
	struct count *counts =
		tally_counts(stage->tally, cgroups_make(stage->host->tree, path), cpu);

	count_add(&counts[FAULTS], &(struct count){ faults, 10, 10, 0, 0 });
}

static void remove_cgroup(struct stage *stage, const char *path)
{
	cgroup_tree_remove(stage->host->tree, cgroups_make(stage->host->tree, path)->id,
			   stage->now + 1);
}

static int read_live(struct stage *stage)
{
	tally_clear(stage->answer);
	return SERVED(stage, stage->client->read(stage->client, FEED_NEXT_INTERVAL, stage->answer,
						 &stage->err));
}

static void recall(struct stage *stage, uint64_t from_ns, uint64_t to_ns)
{
	tally_clear(stage->answer);
	assert_int_equal(SERVED(stage, stage->client->recall(stage->client, from_ns, to_ns,
							     stage->answer, &stage->err)),
			 0);
}

static struct cgroup *known(const struct stage *stage, const char *path)
{
	cgroup_each(cgroup, stage->client->tree)
		if (strcmp(cgroup->path, path) == 0)
			return cgroup;
	return NULL;
}

static uint64_t faults_of(const struct stage *stage, const char *path)
{
	uint64_t sum = 0;

	cell_each(cell, stage->answer)
		sum += strcmp(cell->key.cgroup->path, path) == 0 ? cell->counts[FAULTS].value : 0;
	return sum;
}

STAGE_TEST(the_client_gets_columns_places_and_idle_cgroups)
{
	char *longest = xasprintf("/%04080d.service", 0);

	host_write_docker(stage->host, ID, "web", "nginx");
	cgroups_make(stage->host->tree, "/docker/" ID);
	cgroups_make(stage->host->tree, "/\xff\n");
	cgroups_make(stage->host->tree, longest);
	stage_end_interval(stage);
	stage_connect(stage, NULL, PLACE_ALL);
	assert_string_equal(stage->client->columns->at[CYCLES].unit, "x");
	assert_true(stage->client->columns->at[CYCLES].scale == 0.25);
	assert_memory_equal(stage->client->topology->cpus, stage->cpus, sizeof(stage->cpus));
	assert_string_equal(stage->client->mount, "/cg");
	assert_string_equal(known(stage, "/docker/" ID)->labels->value[LABEL_IMAGE], "nginx");
	assert_string_equal(known(stage, "/docker/" ID)->labels->title, "web");
	assert_non_null(known(stage, "/\xff\n"));
	assert_non_null(known(stage, longest));
	assert_int_equal(stage->client->interval_ns, SECONDS(1));
	free(longest);
}

STAGE_TEST(every_shape_of_count_arrives_as_it_was)
{
	static const struct count shapes[] = {
		{ 0, 0, 0, 0, 0 },
		{ 5, 0, 0, 0, 0 },
		{ 7, 9, 9, 0, 0 },
		{ 8, 9, 4, 2, 0 },
		{ 1, 2, 3, 0, 0 },
		{ UINT64_MAX, 9, 9, 0, 0 },
		{ UINT64_MAX / 8, 9, 9, 0, 0 },
		{ UINT64_MAX / 8 + 1, 9, 9, 0, 0 },
		{ 9, 9, 9, 0, 0 },
		{ 0, 9, 0, 9, 0 },
		{ 7000, 9, 9, 0, 0 },
		{ 8192, 9, 9, 0, 0 },
		{ 7, 9, 9, 0, 3 },
		{ 0, 0, 0, 0, 3 },
	};

	stage_connect(stage, NULL, PLACE_CPU);
	for (size_t i = 0; i < ARRAY_SIZE(shapes) * ARRAY_SIZE(shapes); i++) {
		struct count sent[] = { shapes[i / ARRAY_SIZE(shapes)],
					shapes[i % ARRAY_SIZE(shapes)] };

		memcpy(tally_counts(stage->tally, stage->host->tree->idle, 1), sent, sizeof(sent));
		cpuset_add(&stage->tally->cpus[CYCLES].failed, 1);
		stage_end_interval(stage);
		assert_int_equal(read_live(stage), 0);
		assert_memory_equal(tally_counts(stage->answer, stage->client->tree->idle, 1), sent,
				    sizeof(sent));
		assert_true(cpuset_has(&stage->answer->cpus[CYCLES].failed, 1));
	}
}

STAGE_TEST(each_interval_is_read_exactly_once)
{
	fault(stage, "/a", 0, 1);
	stage_end_interval(stage);
	stage_connect(stage, NULL, PLACE_ALL);
	fault(stage, "/a", 0, 10);
	stage_end_interval(stage);
	fault(stage, "/a", 1, 100);
	stage_end_interval(stage);
	assert_int_equal(read_live(stage), 0);
	assert_int_equal(faults_of(stage, "/a"), 110);
	assert_int_equal(stage->answer->start_ns, START + SECONDS(1));
	assert_int_equal(stage->answer->elapsed_ns, SECONDS(2));
	recall(stage, 0, UINT64_MAX);
	assert_int_equal(faults_of(stage, "/a"), 111);
	tally_clear(stage->answer);

	/* What service() fetched counts, so the read after it neither waits nor repeats it. */
	fault(stage, "/a", 0, 1000);
	stage_end_interval(stage);
	assert_int_equal(
		SERVED(stage, stage->client->service(stage->client, stage->answer, &stage->err)),
		0);
	assert_int_equal(faults_of(stage, "/a"), 1000);
	assert_int_equal(read_live(stage), 0);
	assert_int_equal(stage->answer->elapsed_ns, 0);
}

STAGE_TEST(ranges_that_adjoin_share_no_interval)
{
	uint64_t sum = 0;

	for (int i = 0; i < 4; i++) {
		fault(stage, "/a", 0, 1 << i);
		stage_end_interval(stage);
	}
	stage_connect(stage, NULL, PLACE_ALL);
	for (uint64_t from = START; from < stage->now; from += 300 * NS_PER_MS) {
		recall(stage, from, from + 300 * NS_PER_MS);
		sum += faults_of(stage, "/a");
	}
	assert_int_equal(sum, 15);
	recall(stage, START + SECONDS(1) - NS_PER_MS, START + SECONDS(2) - NS_PER_MS);
	assert_int_equal(faults_of(stage, "/a"), 2);
	recall(stage, stage->now, START);
	assert_int_equal(stage->answer->elapsed_ns, 0);
}

STAGE_TEST(removed_cgroups_keep_their_counts_and_names)
{
	host_write_docker(stage->host, ID, "web", "nginx");
	fault(stage, "/docker/" ID, 0, 5);
	stage_end_interval(stage);
	scratch_write(stage->host->root, "", DOCKER_CONFIG, ID);
	remove_cgroup(stage, "/docker/" ID);
	stage_end_interval(stage);
	remove_cgroup(stage, "/docker");
	fault(stage, "/docker", 0, 7);
	stage_end_interval(stage);
	assert_int_equal(stage->host->tree->removed.len, 0);

	stage_connect(stage, NULL, PLACE_ALL);
	for (int round = 0; round < 4; round++) {
		recall(stage, START, START + SECONDS(1));
		assert_int_equal(faults_of(stage, "/docker/" ID), 5);
		assert_string_equal(known(stage, "/docker/" ID)->labels->title, "web");
		assert_true(known(stage, "/docker/" ID)->parent->removed_ns);
		assert_int_equal(stage->answer->cells.len, 1);
		stage_end_interval(stage);
		assert_int_equal(read_live(stage), 0);
	}
}

STAGE_TEST(a_live_client_hears_of_what_changes)
{
	cgroups_make(stage->host->tree, "/idle");
	cgroups_make(stage->host->tree, "/lxc/node");
	cgroups_make(stage->host->tree, "/docker/" ID);
	stage_end_interval(stage);
	stage_connect(stage, NULL, PLACE_SOCKET);
	assert_string_equal(known(stage, "/docker/" ID)->labels->title, SHORT);

	host_write_docker(stage->host, ID, "web", "nginx");
	cgroups_make(stage->host->tree, "/docker/" ID)->labels->retry_ns = 1;
	cgroups_make(stage->host->tree, "/lxc/node/kubepods/pod" UID);
	remove_cgroup(stage, "/idle");
	cpuset_add(&stage->topology.known, 69);
	stage->cpus[69].socket = 7;
	fault(stage, "/new", 69, 3);
	stage_end_interval(stage);
	assert_int_equal(read_live(stage), 0);
	assert_string_equal(known(stage, "/docker/" ID)->labels->title, "web");
	assert_string_equal(known(stage, "/lxc/node")->labels->value[LABEL_KIND], "node");
	assert_true(known(stage, "/idle")->removed_ns);
	assert_string_equal(
		stage->answer->places.list.at[stage->answer->cells.at[0]->key.place].name, "S7");
}

STAGE_TEST(only_the_chosen_cpus_are_summed)
{
	struct cpuset cpus = { { 2 } };

	stage_connect(stage, &cpus, PLACE_ALL);
	fault(stage, "/a", 0, 1);
	fault(stage, "/a", 1, 10);
	fault(stage, "/b", 0, 100);
	stage_end_interval(stage);
	assert_int_equal(read_live(stage), 0);
	assert_int_equal(faults_of(stage, "/a"), 10);
	assert_int_equal(stage->answer->cells.len, 1);
	assert_true(cpuset_equal(&stage->answer->cpus[FAULTS].counted, &cpus));
}

STAGE_TEST(history_is_bounded_in_time_and_a_reader_is_told_if_it_is_overtaken)
{
	stage_connect(stage, NULL, PLACE_ALL);
	for (int i = 0; i < 61; i++)
		stage_end_interval(stage);
	assert_int_equal(read_live(stage), -EREMOTEIO);
	assert_non_null(strstr(stage->err.text, "counts would be missing"));
	stage_connect(stage, NULL, PLACE_ALL);
	recall(stage, 0, UINT64_MAX);
	assert_int_equal(stage->answer->elapsed_ns, SECONDS(60));
}

STAGE_TEST(history_is_bounded_in_bytes_and_keeps_no_cgroups)
{
	stage_set_limits(stage, (struct history_limits){ SECONDS(60), 100000 });
	stage_churn(stage, 20, 2000);
	assert_in_range(history_state(stage->setup.history).bytes, 60000, 100000);
	assert_int_equal(stage->host->tree->by_id.len, 4);
	stage_connect(stage, NULL, PLACE_ALL);
	recall(stage, 0, UINT64_MAX);
	assert_int_equal(stage->answer->elapsed_ns,
			 stage->now - history_state(stage->setup.history).oldest_ns);
	assert_int_equal(faults_of(stage, "/job"), 2000 * stage->answer->elapsed_ns / SECONDS(1));
}

STAGE_TEST(a_live_client_lets_removed_cgroups_go_and_finds_them_again)
{
	stage_set_limits(stage, (struct history_limits){ SECONDS(600), 8 << 20 });
	stage_connect(stage, NULL, PLACE_ALL);
	for (int i = 0; i < 200; i++) {
		stage_churn(stage, 1, 100);
		assert_int_equal(read_live(stage), 0);
		assert_int_equal(faults_of(stage, "/job"), 100);
	}
	assert_in_range(stage->client->tree->by_id.len, 100, 4000);
	for (int second = 190; second >= 0; second -= 10) {
		recall(stage, START + SECONDS(second), START + SECONDS(second + 2));
		assert_int_equal(faults_of(stage, "/job"), 200);
	}
	stage_churn(stage, 1, 100);
	assert_int_equal(read_live(stage), 0);
	assert_int_equal(faults_of(stage, "/job"), 100);
	cgroup_each(cgroup, stage->client->tree)
		assert_true(!cgroup->parent || cgroup->removed_ns);
}

STAGE_TEST(the_past_keeps_its_places_when_the_events_change)
{
	struct column columns[] = { stage->column[CYCLES], stage->column[FAULTS] };
	struct feed before = stage->feed;
	struct history_setup setup = { &before,
				       SECONDS(1),
				       { SECONDS(600), 8 << 20 },
				       .disk = { NS_PER_DAY, STORE_DEFAULT_BYTES } };

	columns[0].name = "instructions";
	before.columns = &(struct columns){ columns, COLUMNS, COLUMNS };
	history_configure(stage->setup.history, &setup);
	tally_counts(stage->tally, stage->host->tree->idle, 0)[1] = (struct count){ 7, 9, 9, 0, 0 };
	fault(stage, "/a", 0, 1000);
	stage_end_interval(stage);
	stage_set_limits(stage, setup.memory);
	stage_end_interval(stage);
	stage_connect(stage, NULL, PLACE_ALL);
	recall(stage, 0, UINT64_MAX);
	assert_int_equal(stage->client->columns->len, COLUMNS);
	assert_int_equal(faults_of(stage, "[idle]"), 7);
	assert_int_equal(faults_of(stage, "/a"), 0);
	assert_int_equal(tally_counts(stage->answer, stage->client->tree->idle, 0)[CYCLES].running,
			 0);
}

STAGE_TEST(doubt_adds_up_in_the_history)
{
	for (int i = 0; i < 3; i++) {
		tally_counts(stage->tally, stage->host->tree->idle, 1)[FAULTS] =
			(struct count){ 5000, 10, 10, 0, 4900 };
		stage_end_interval(stage);
	}
	stage_connect(stage, NULL, PLACE_ALL);
	recall(stage, 0, UINT64_MAX);
	assert_int_equal(tally_counts(stage->answer, stage->client->tree->idle, 0)[FAULTS].doubt,
			 3 * 4900);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(the_client_gets_columns_places_and_idle_cgroups),
		stage_test(every_shape_of_count_arrives_as_it_was),
		stage_test(doubt_adds_up_in_the_history),
		stage_test(each_interval_is_read_exactly_once),
		stage_test(ranges_that_adjoin_share_no_interval),
		stage_test(removed_cgroups_keep_their_counts_and_names),
		stage_test(a_live_client_hears_of_what_changes),
		stage_test(only_the_chosen_cpus_are_summed),
		stage_test(history_is_bounded_in_time_and_a_reader_is_told_if_it_is_overtaken),
		stage_test(history_is_bounded_in_bytes_and_keeps_no_cgroups),
		stage_test(a_live_client_lets_removed_cgroups_go_and_finds_them_again),
		stage_test(the_past_keeps_its_places_when_the_events_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
