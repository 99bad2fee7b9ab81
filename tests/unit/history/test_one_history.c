/* A collector's memory, its socket and its data directory are one history. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "history/fold.h"
#include "history/save.h"
#include "history/store_feed.h"
#include "render/blame.h"
#include "serve/query.h"
#include "unit/recording.h"
#include "unit/scratch.h"
#include "unit/unit.h"
#include "unit/warnings.h"

#define ALL_TIME ((struct window){ 0, WALL_TIME_LIMIT })

struct world {
	char *root, *dir, *socket, *file;
	struct recording recording;
	struct query_server *server;
	pthread_t thread;
	pthread_mutex_t serving;
	atomic_bool stopping;
	struct feed *feed;
	struct tally *answer;
	uint64_t cycles;    /* that were counted */
	struct tally *live; /* unless NULL, each interval is added to it */
	struct strings warnings;
	struct error err;
};

/* The disk hangs while the test holds this, since the writer sets the mode of each new file. */
static pthread_mutex_t disk = PTHREAD_MUTEX_INITIALIZER;

int fchmod(int fd, mode_t mode)
{
	pthread_mutex_lock(&disk);
	pthread_mutex_unlock(&disk);
	return (int)syscall(SYS_fchmod, fd, mode);
}

static void *serve(void *context)
{
	struct world *world = context;

	while (!world->stopping) {
		poll(&(struct pollfd){ query_fd(world->server), POLLIN, 0 }, 1, 20);
		pthread_mutex_lock(&world->serving);
		query_service(world->server);
		pthread_mutex_unlock(&world->serving);
	}
	return NULL;
}

static int set_up(void **state)
{
	struct world *world = *state = xcalloc(1, sizeof(*world));
	struct query_setup setup = { 0 };

	world->root = scratch_make();
	world->dir = xasprintf("%s/history", world->root);
	setup.path = world->socket = xasprintf("%s/socket", world->root);
	world->file = xasprintf("%s/saved", world->root);
	setup.group = xasprintf("%u", getegid());
	warnings_catch(&world->warnings);
	recording_open(
		&world->recording,
		&(struct recording_setup){ world->dir, .machine = { .sockets = 2, .cores = 2 },
					   .wall_ns = RECORDING_DAY, .with_every_reason = true,
					   .loses_to_all = true });
	for (int i = 0; i < 5; i++)
		recording_add_pod(&world->recording, "web", "app");
	setup.history = world->recording.history;
	assert_int_equal(query_open(&setup, &world->server, &world->err), 0);
	query_note_data_dir(world->server, world->dir, false);
	free((char *)setup.group);
	pthread_mutex_init(&world->serving, NULL);
	return pthread_create(&world->thread, NULL, serve, world);
}

static void disconnect(struct world *world)
{
	tally_free(world->answer);
	if (world->feed)
		world->feed->close(world->feed);
	world->answer = NULL;
	world->feed = NULL;
}

static int tear_down(void **state)
{
	struct world *world = *state;

	disconnect(world);
	world->stopping = true;
	pthread_join(world->thread, NULL);
	tally_free(world->live);
	query_close(world->server);
	recording_close(&world->recording);
	warnings_end(&world->warnings);
	scratch_remove(world->root);
	free(world->dir);
	free(world->socket);
	free(world->file);
	free(world);
	return 0;
}

static uint64_t cycles_of(const struct tally *tally)
{
	int column = columns_find(tally->columns, "cycles");
	uint64_t sum = 0;

	cell_each(cell, tally)
		sum += cell->counts[column].value;
	return sum;
}

static void record(struct world *world, int seconds, bool waits_for_disk)
{
	for (int i = 0; i < seconds; i++) {
		pthread_mutex_lock(&world->serving);
		recording_count(&world->recording, NS_PER_SEC);
		world->cycles += cycles_of(world->recording.tally);
		world->recording.unsettled_cells = 0;
		recording_commit(&world->recording);
		if (world->live)
			tally_merge(world->live, world->recording.tally);
		pthread_mutex_unlock(&world->serving);
		if (waits_for_disk)
			disk_recorder_settle(world->recording.recorder);
	}
}

static void connect_to(struct world *world, const char *from, struct window window)
{
	struct archive *archive;

	disconnect(world);
	if (archive_open(from, false, &archive, &world->err) ||
	    store_feed_open(archive, &(struct store_feed_setup){ .window = window }, &world->feed,
			    &world->err))
		fail_msg("%s", world->err.text);
	world->answer = tally_new(world->feed->columns, PLACE_ALL, world->feed->topology);
}

static uint64_t read_cycles(struct world *world)
{
	tally_clear(world->answer);
	if (world->feed->read(world->feed, FEED_NO_WAIT, world->answer, &world->err))
		fail_msg("%s", world->err.text);
	return cycles_of(world->answer);
}

static uint64_t recall_cycles(struct world *world)
{
	tally_clear(world->answer);
	if (world->feed->recall(world->feed, 0, WALL_TIME_LIMIT, world->answer, &world->err))
		fail_msg("%s", world->err.text);
	return cycles_of(world->answer);
}

static void memory_holds_only_seconds_of_what_is_on_disk(void **state)
{
	struct world *world = *state;
	size_t bytes;

	record(world, 90, true);
	bytes = history_state(world->recording.history).bytes;
	record(world, 300, true);
	assert_in_range(history_state(world->recording.history).bytes, bytes * 9 / 10,
			bytes * 11 / 10);
	assert_int_equal(history_state(world->recording.history).oldest_ns,
			 RECORDING_DAY + 380 * NS_PER_SEC);
	connect_to(world, world->socket, ALL_TIME);
	assert_int_equal(recall_cycles(world), world->cycles);
}

static void one_feed_has_the_present_and_the_past(void **state)
{
	struct world *world = *state;
	uint64_t before;

	record(world, 130, true);
	connect_to(world, world->socket, (struct window){ 0 });
	for (int seconds = 1; seconds < 200; seconds *= 3) {
		before = world->cycles;
		/* The longer pauses outlast the memory. */
		record(world, seconds, true);
		assert_int_equal(read_cycles(world), world->cycles - before);
		assert_int_equal(recall_cycles(world), world->cycles);
	}
	assert_int_equal(world->warnings.len, 0);
}

static void a_hung_disk_stalls_no_live_client_and_loses_nothing(void **state)
{
	struct world *world = *state;
	uint64_t before;

	record(world, 60, true);
	before = world->cycles;
	connect_to(world, world->socket, (struct window){ 0 });
	pthread_mutex_lock(&disk);
	record(world, 100, false);
	query_note_data_dir(world->server, world->dir, true);
	assert_int_equal(read_cycles(world), world->cycles - before);
	assert_int_equal(recall_cycles(world), world->cycles - before);
	assert_int_equal(warnings_with(&world->warnings, "does not answer"), 1);
	assert_int_equal(store_feed_store(world->feed)->fd, -1);
	pthread_mutex_unlock(&disk);

	disk_recorder_settle(world->recording.recorder);
	connect_to(world, world->dir, ALL_TIME);
	assert_int_equal(recall_cycles(world), world->cycles);
}

static void save(struct world *world, struct window window,
		 const struct selection_request *selection)
{
	struct save save = { open(world->file, O_WRONLY | O_CREAT | O_TRUNC, 0600), "saved",
			     .selection = selection };

	connect_to(world, world->socket, window);
	assert_int_equal(save_store(&save, store_feed_store(world->feed), window, &world->err), 0);
	close(save.fd);
}

struct question {
	bool blames;
	struct shape shape;
	enum place_kind places;
	const char *pod;  /* that is selected, or NULL */
	const char *path; /* likewise */
};

/* As JSON. It is from the live sum if the feed has no history. The caller frees it. */
static char *answer(struct world *world, struct feed *feed, struct window window,
		    const struct question *question)
{
	const struct host_paths paths = HOST_PATHS_DEFAULT;
	struct tally *tally = tally_new(feed->columns, question->places, feed->topology);
	struct selection_request wanted = { 0 };
	struct plan_request asked = { 0 };
	struct plan plan;
	struct report_request request = { &plan, feed, .shape = question->shape };
	struct output output = { 0 };
	struct report report;
	size_t len;
	char *text;

	strings_add(&asked.events,
		    question->blames
			    ? "cpu-wait,cpu-wait-neighbours,cpu-wait-self,lost-time,sibling-time"
			    : "cpu-clock,cycles,instructions,cpu-wait,"
			      "throttled-time,memory-usage,io-read-bytes,lost-time,blocked-reply,"
			      "oom-kills");
	assert_int_equal(
		plan_over_columns(&plan, &asked,
				  &(struct plan_target){ &paths, .topology = feed->topology },
				  feed->columns, &world->err),
		0);
	if (question->pod || question->path) {
		strings_add(question->pod ? &wanted.labels[LABEL_POD] : &wanted.paths,
			    question->pod ?: question->path);
		assert_int_equal(selection_new(&wanted, NULL, feed->tree, NULL, &request.selection,
					       &world->err),
				 0);
	}
	if (feed->recall) {
		store_feed_narrow(feed, &(struct store_feed_needs){
						request.selection, !question->shape.culprits, 0,
						!question->blames, question->shape.grouped,
						.group_by = question->shape.group_by });
		assert_int_equal(
			feed->recall(feed, window.from_ns, window.to_ns, tally, &world->err), 0);
	} else {
		tally_merge(tally, world->live);
	}
	request.origin_ns = tally->start_ns;
	report_build(&report, &request, tally);
	output.file = open_memstream(&text, &len);
	(question->blames ? render_blame_json : render_stat_json)(
		&output, &report, &(struct stat_style){ .past = true });
	fclose(output.file);
	assert_true(len > 500);
	report_free(&report);
	tally_free(tally);
	selection_free(request.selection);
	selection_request_free(&wanted);
	plan_free(&plan);
	plan_request_free(&asked);
	return text;
}

static void compare(struct world *world, const char *from, struct window window,
		    const struct question *question)
{
	char *live = answer(world, &world->recording.feed, window, question), *past;

	connect_to(world, from, window);
	past = answer(world, world->feed, window, question);
	assert_string_equal(past, live);
	free(live);
	free(past);
}

static void compare_every_shape(struct world *world, const char *from, struct window window,
				enum place_kind finest)
{
	static const struct shape shapes[] = {
		{ 0 },
		{ .has_depth = true, .depth = 1 },
		{ .flat = true, .own = true },
		{ .flat = true, .grouped = true, .group_by = LABEL_POD },
		{ .flat = true, .grouped = true, .group_by = LABEL_CONTAINER },
		{ .flat = true, .own = true, .culprits = true },
		{ .flat = true, .grouped = true, .group_by = LABEL_POD, .culprits = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes) * 4; i++) {
		struct question question = { i & 1 || shapes[i / 4].culprits, shapes[i / 4],
					     i % 3 ? PLACE_ALL : finest,
					     .pod = i & 2 ? "job*" : NULL };

		compare(world, from, window, &question);
		/* The other topics take turns; the last has all reasons. */
		question.shape.topic = (const unsigned int[]){ 7, 1, 7, 3, 7, 6, 7 }[i % 7];
		if (question.blames)
			compare(world, from, window, &question);
	}
}

static void delete_files(const struct world *world, const char *pattern, size_t newest_kept)
{
	char *whole = xasprintf("%s/%s", world->dir, pattern);
	glob_t found;

	assert_int_equal(glob(whole, 0, NULL, &found), 0);
	for (size_t i = 0; i + newest_kept < found.gl_pathc; i++)
		assert_int_equal(unlink(found.gl_pathv[i]), 0);
	globfree(&found);
	free(whole);
}

/* Each victim has twenty culprits, and pods come and go. */
static void every_place_gives_the_rows_of_a_live_count(void **state)
{
	const struct window window = { RECORDING_DAY + 60 * NS_PER_SEC, WALL_TIME_LIMIT };
	struct world *world = *state;
	struct recording *recording = &world->recording;
	struct selection_request jobs = { 0 };

	for (int i = 0; i < 20; i++)
		recording_add_pod(recording, i % 2 ? "db" : "api", i % 3 ? "app" : "proxy");
	record(world, 60, true);
	world->live = tally_new(&recording->columns, PLACE_CPU, &recording->script.topology);
	for (int i = 0; i < 15; i++) {
		recording_add_pod(recording, i % 2 ? "job-a" : "job-b", "run");
		record(world, 4, true);
		recording_remove_pod(recording, recording->containers.at[(size_t)i * 7 % 26]);
		record(world, 6, true);
	}
	compare_every_shape(world, world->socket, window, PLACE_CORE);
	save(world, window, NULL);
	compare_every_shape(world, world->file, window, PLACE_CPU);
	strings_add(&jobs.labels[LABEL_POD], "job*");
	save(world, window, &jobs);
	for (int blames = 0; blames < 2; blames++)
		compare(world, world->file, window, &(struct question){ blames, .pod = "job*" });
	selection_request_free(&jobs);
	delete_files(world, "*.intervals", 1);
	compare_every_shape(world, world->dir, window, PLACE_SOCKET);
}

/* In each second that many pods come, run and go. */
static void churn(struct world *world, int seconds, int pods)
{
	struct recording *recording = &world->recording;

	for (; seconds; seconds--) {
		size_t steady = recording->containers.len;

		for (int i = 0; i < pods; i++)
			recording_add_pod(recording, "brief", "run");
		record(world, 1, true);
		while (recording->containers.len > steady)
			recording_remove_pod(
				recording, recording->containers.at[recording->containers.len - 1]);
	}
}

static size_t named(const struct world *world, const char *pod)
{
	size_t count = 0;

	cgroup_each(cgroup, world->feed->tree)
		count += cgroup->labels && labels_equal(cgroup->labels->value[LABEL_POD], pod);
	return count;
}

static struct window seconds(uint64_t from, uint64_t to)
{
	return (struct window){ RECORDING_DAY + from * NS_PER_SEC,
				RECORDING_DAY + to * NS_PER_SEC };
}

static void churn_costs_nothing_to_those_who_do_not_ask_about_it(void **state)
{
	const struct window quiet[] = { seconds(0, 10), seconds(211, 213), seconds(240, 300) };
	struct world *world = *state;
	struct stat status;

	record(world, 10, true);
	churn(world, 200, 50);
	record(world, 100, true);
	connect_to(world, world->dir, ALL_TIME);
	free(answer(world, world->feed, ALL_TIME, &(struct question){ .pod = "web" }));
	assert_in_range(named(world, "brief"), 0, 6000);
	connect_to(world, world->dir, quiet[2]);
	free(answer(world, world->feed, quiet[2], &(struct question){ 0 }));
	assert_in_range(named(world, "brief"), 0, 2000);
	for (size_t i = 0; i < ARRAY_SIZE(quiet); i++) {
		save(world, quiet[i], NULL);
		connect_to(world, world->file, ALL_TIME);
		assert_true(recall_cycles(world));
		assert_int_equal(named(world, "brief"), 0);
		assert_int_equal(named(world, "web"), 10);
		assert_int_equal(stat(world->file, &status), 0);
		assert_in_range(status.st_size, 1, 100000);
	}
}

static void rename_pod(struct cgroup *pod, const char *name)
{
	labels_set(pod->labels, &pod->labels->value[LABEL_POD], name);
}

/* They come after thousands of others, and wait behind pods that the query has passed over. */
static void a_few_among_many_have_their_rows_and_their_culprits(void **state)
{
	struct world *world = *state;
	struct recording *recording = &world->recording;
	struct cgroup *api, *late;

	world->live = tally_new(&recording->columns, PLACE_ALL, &recording->script.topology);
	churn(world, 60, 50);
	api = recording_add_pod(recording, "api", "app");
	late = recording_add_pod(recording, "unknown", "app");
	late->parent->labels->settled = false;
	churn(world, 2, 10);
	/* Its container is selected only as a part of it. */
	rename_pod(late->parent, "late");
	late->parent->labels->settled = true;
	churn(world, 70, 2);
	recording_remove_pod(recording, api);
	churn(world, 70, 2);
	for (int i = 0; i < 6; i++) {
		const char *pods[] = { "api", "late", NULL };

		compare(world, world->dir, ALL_TIME,
			&(struct question){ i & 1, .pod = pods[i / 2], .path = api->parent->path });
	}
}

/* 14,000 pods come and go. Their group keeps all of its waiting, and the rows above them
 * what is their own doing. */
static void very_many_removed_cgroups_are_summed_and_no_total_changes(void **state)
{
	struct world *world = *state;
	struct recording *recording = &world->recording;
	uint64_t waited = 0, got = 0;

	for (int i = 0; i < 20; i++)
		recording_add_pod(recording, "db", "db");
	world->live = tally_new(&recording->columns, PLACE_ALL, &recording->script.topology);
	churn(world, 200, 70);
	record(world, 70, true);
	connect_to(world, world->dir, ALL_TIME);
	store_feed_narrow(world->feed, &(struct store_feed_needs){ .grouped = true,
								   .group_by = LABEL_CONTAINER });
	assert_int_equal(recall_cycles(world), world->cycles);
	assert_int_equal(warnings_with(&world->warnings, STAND_IN_NAME), 1);
	assert_in_range(world->answer->cells.len, FOLD_KEEPS, FOLD_ABOVE);
	assert_in_range(named(world, "brief"), FOLD_KEEPS, 2 * FOLD_ABOVE);
	for (int past = 0; past < 2; past++) {
		cell_each(cell, past ? world->answer : world->live) {
			if (!labels_equal(cell->key.cgroup->labels->value[LABEL_CONTAINER], "run"))
				continue;
			vec_each(cause, &cell->waits.causes)
				*(past ? &got : &waited) += wait_sum(cause->by_length, 0);
		}
	}
	assert_true(waited);
	assert_int_equal(got, waited);
	compare(world, world->dir, ALL_TIME,
		&(struct question){ true, .shape = { .has_depth = true, .depth = 1 } });
}

/* The shares of a victim's wait that went to each of three jobs, in percent. */
static void shares_of_jobs(struct world *world, struct feed *feed, double shares[3])
{
	const struct question question = { true,
					   { .flat = true, .grouped = true, .group_by = LABEL_POD },
					   .pod = "victim" };
	char *text = answer(world, feed, ALL_TIME, &question);
	json_t *line = json_loads(text, 0, NULL), *cause;
	size_t i;

	json_array_foreach(json_object_get(line, "causes"), i, cause) {
		const char *name = json_string_value(json_object_get(cause, "cgroup"));

		if (name && strncmp(name, "job-", 4) == 0)
			shares[name[4] - 'a'] += 100 *
						 json_number_value(json_object_get(cause, "wait")) /
						 json_number_value(json_object_get(line, "wait"));
	}
	json_decref(line);
	free(text);
}

/* One victim waits 1 ms behind each of 18,000 pods, which history sums by their group. */
static void a_group_has_its_share_however_many_culprits_it_has(void **state)
{
	static const char *const jobs[] = { "job-a", "job-a", "job-a", "job-b", "job-b", "job-c" };
	struct world *world = *state;
	struct recording *recording = &world->recording;
	struct cgroup *victim = recording_add_pod(recording, "victim", "app"), *culprits[120];
	double live[3] = { 0 }, past[3] = { 0 };

	world->live = tally_new(&recording->columns, PLACE_ALL, &recording->script.topology);
	for (int second = 0; second < 150; second++) {
		recording->containers.len = 0;
		recording_count(recording, NS_PER_SEC);
		tally_counts(recording->tally, victim, 0);
		for (size_t i = 0; i < ARRAY_SIZE(culprits); i++) {
			culprits[i] = recording_add_pod(recording, jobs[i % 6], "run");
			waits_add_cause(&tally_cell(recording->tally, victim, 0)->waits, victim,
					&(struct cause){ culprits[i], .by_length = { NS_PER_MS } });
		}
		recording_commit(recording);
		tally_merge(world->live, recording->tally);
		for (size_t i = 0; i < ARRAY_SIZE(culprits); i++)
			recording_remove_pod(recording, culprits[i]);
	}
	disk_recorder_settle(recording->recorder);
	shares_of_jobs(world, &recording->feed, live);
	connect_to(world, world->dir, ALL_TIME);
	shares_of_jobs(world, world->feed, past);
	assert_int_equal(warnings_with(&world->warnings, STAND_IN_NAME), 1);
	for (int job = 0; job < 3; job++) {
		assert_float_equal(live[job], 100.0 * (3 - job) / 6, 0.001);
		assert_float_equal(past[job], live[job], 0.001);
	}
}

#define world_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		world_test(memory_holds_only_seconds_of_what_is_on_disk),
		world_test(every_place_gives_the_rows_of_a_live_count),
		world_test(churn_costs_nothing_to_those_who_do_not_ask_about_it),
		world_test(a_few_among_many_have_their_rows_and_their_culprits),
		world_test(very_many_removed_cgroups_are_summed_and_no_total_changes),
		world_test(a_group_has_its_share_however_many_culprits_it_has),
		world_test(one_feed_has_the_present_and_the_past),
		world_test(a_hung_disk_stalls_no_live_client_and_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
