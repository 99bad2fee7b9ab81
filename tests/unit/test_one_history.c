/* A collector's memory, its socket and its data directory are one history. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "history/store_feed.h"
#include "serve/query.h"
#include "unit/recording.h"
#include "unit/scratch.h"
#include "unit/unit.h"
#include "unit/warnings.h"

#define ALL_TIME ((struct window){ 0, WALL_TIME_LIMIT })

struct world {
	char *root, *dir, *socket;
	struct recording recording;
	struct query_server *server;
	pthread_t thread;
	pthread_mutex_t serving;
	atomic_bool stopping;
	struct feed *feed;
	struct tally *answer;
	uint64_t cycles; /* that were counted */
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
	setup.group = xasprintf("%u", getegid());
	warnings_catch(&world->warnings);
	recording_open(&world->recording,
		       &(struct recording_setup){ world->dir,
						  .machine = { .sockets = 2, .cores = 2 },
						  .wall_ns = RECORDING_DAY });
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
	query_close(world->server);
	recording_close(&world->recording);
	warnings_end(&world->warnings);
	scratch_remove(world->root);
	free(world->dir);
	free(world->socket);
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

#define world_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		world_test(memory_holds_only_seconds_of_what_is_on_disk),
		world_test(one_feed_has_the_present_and_the_past),
		world_test(a_hung_disk_stalls_no_live_client_and_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
