/* What is recorded comes back exactly, whatever happens to the collector, the clock or the files.
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/unix_socket.h"
#include "container/lasting_name.h"
#include "history/save.h"
#include "history/store_feed.h"
#include "history/table.h"
#include "unit/recording.h"
#include "unit/scratch.h"
#include "unit/unit.h"
#include "unit/warnings.h"

#define AT(seconds) (RECORDING_DAY + (seconds)*NS_PER_SEC)
#define ALL_TIME ((struct window){ 0, WALL_TIME_LIMIT })

struct world {
	char *root, *dir, *file;
	struct recording recording;
	bool is_recording;
	struct feed *feed;
	struct tally *answer;
	struct strings warnings;
	struct error err;
};

static int set_up(void **state)
{
	struct world *world = *state = xcalloc(1, sizeof(*world));

	world->root = scratch_make();
	world->dir = xasprintf("%s/history", world->root);
	world->file = xasprintf("%s/saved", world->root);
	warnings_catch(&world->warnings);
	return 0;
}

static void forget_answer(struct world *world)
{
	tally_free(world->answer);
	if (world->feed)
		world->feed->close(world->feed);
	world->answer = NULL;
	world->feed = NULL;
}

static void stop(struct world *world)
{
	if (world->is_recording)
		recording_close(&world->recording);
	world->is_recording = false;
}

static int tear_down(void **state)
{
	struct world *world = *state;

	forget_answer(world);
	stop(world);
	warnings_end(&world->warnings);
	scratch_remove(world->root);
	free(world->dir);
	free(world->file);
	free(world);
	return 0;
}

static void start(struct world *world, struct recording_setup setup, int pods)
{
	stop(world);
	setup.path = world->dir;
	setup.machine = (struct script_machine){ .sockets = 2, .cores = 2 };
	setup.wall_ns = setup.wall_ns ?: RECORDING_DAY;
	recording_open(&world->recording, &setup);
	world->is_recording = true;
	for (int i = 0; i < pods; i++)
		recording_add_pod(&world->recording, "web", "app");
}

/* Each interval is added to sum too, unless that is NULL. */
static void record(struct world *world, int count, uint64_t ns, struct tally *sum)
{
	for (int i = 0; i < count; i++) {
		recording_count(&world->recording, ns);
		if (sum)
			tally_merge(sum, world->recording.tally);
		recording_commit(&world->recording);
	}
	disk_recorder_settle(world->recording.recorder);
}

static struct tally *new_sum(struct world *world, enum place_kind places)
{
	return tally_new(&world->recording.columns, places, &world->recording.script.topology);
}

static int open_feed(struct world *world, const char *path, struct window window,
		     const struct cpuset *cpus)
{
	struct archive *archive;

	forget_answer(world);
	return archive_open(path, true, &archive, &world->err)
		       ?: store_feed_open(archive, &(struct store_feed_setup){ window, cpus },
					  &world->feed, &world->err);
}

static int recall(struct world *world, struct window window, enum place_kind places)
{
	world->answer = tally_new(world->feed->columns, places, world->feed->topology);
	return world->feed->recall(world->feed, window.from_ns, window.to_ns, world->answer,
				   &world->err);
}

static void ask(struct world *world, const char *path, struct window window, enum place_kind places)
{
	if (open_feed(world, path, window, NULL) || recall(world, window, places))
		fail_msg("%s", world->err.text);
}

static void save(struct world *world, struct window window)
{
	struct save save = { open(world->file, O_WRONLY | O_CREAT | O_TRUNC, 0600),
			     .name = "saved" };

	assert_int_equal(open_feed(world, world->dir, window, NULL), 0);
	assert_int_equal(save_store(&save, store_feed_store(world->feed), window, &world->err), 0);
	close(save.fd);
}

static const struct cell *same_cell(const struct tally *in, const struct tally *of,
				    const struct cell *cell)
{
	cell_each(each, in)
		if (strcmp(each->key.cgroup->path, cell->key.cgroup->path) == 0 &&
		    strcmp(in->places.list.at[each->key.place].name,
			   of->places.list.at[cell->key.place].name) == 0)
			return each;
	fail_msg("%s is missing", cell->key.cgroup->path);
	abort();
}

static uint64_t blamed_on(const struct cell *cell, enum reason reason, const char *path)
{
	uint64_t ns = 0;

	vec_each(cause, &cell->waits.causes)
		if (cause->reason == reason &&
		    (!path || (cause->cgroup && strcmp(cause->cgroup->path, path) == 0)))
			ns += cause->by_length[0] + 3 * cause->by_length[1] +
			      7 * cause->by_length[2];
	return ns;
}

static void assert_same_waits(const struct cell *got, const struct cell *cell)
{
	assert_int_equal(got->waits.longest, cell->waits.longest);
	assert_int_equal(got->waits.buckets.len, cell->waits.buckets.len);
	for (size_t i = 0; i < cell->waits.buckets.len; i++)
		assert_memory_equal(&got->waits.buckets.at[i], &cell->waits.buckets.at[i],
				    sizeof(struct wait_bucket));
	vec_each(cause, &cell->waits.causes) {
		const char *path = cause->cgroup ? cause->cgroup->path : NULL;

		assert_int_equal(blamed_on(got, cause->reason, path),
				 blamed_on(cell, cause->reason, path));
	}
}

static void assert_same(const struct tally *got, const struct tally *sum)
{
	assert_int_equal(got->elapsed_ns, sum->elapsed_ns);
	assert_int_equal(got->cells.len, sum->cells.len);
	cell_each(cell, sum) {
		const struct cell *other = same_cell(got, sum, cell);

		assert_string_equal(other->key.cgroup->labels->value[LABEL_CONTAINER_ID],
				    cell->key.cgroup->labels->value[LABEL_CONTAINER_ID]);
		for (size_t i = 0; i < sum->width; i++)
			assert_memory_equal(&other->counts[i], &cell->counts[i],
					    sum->columns->at[i].merge == MERGE_LEVEL
						    ? sizeof(uint64_t)
						    : sizeof(struct count));
		assert_same_waits(other, cell);
	}
}

static uint64_t total(const struct tally *tally, const char *event)
{
	int column = columns_find(tally->columns, event);
	uint64_t sum = 0;

	cell_each(cell, tally)
		sum += cell->counts[column].value;
	return sum;
}

static glob_t files(const struct world *world, const char *pattern)
{
	char *whole = xasprintf("%s/%s", world->dir, pattern);
	glob_t found = { 0 };

	glob(whole, 0, NULL, &found);
	free(whole);
	return found;
}

static off_t size_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status.st_size;
}

static off_t directory_bytes(const struct world *world)
{
	glob_t all = files(world, "*");
	off_t bytes = 0;

	for (size_t i = 0; i < all.gl_pathc; i++)
		bytes += size_of(all.gl_pathv[i]);
	globfree(&all);
	return bytes;
}

static void flip(const char *path, off_t offset)
{
	int fd = open(path, O_RDWR);
	uint8_t byte = 0;

	assert_int_equal(pread(fd, &byte, 1, offset), 1);
	byte ^= 0x10;
	assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
	close(fd);
}

TEST(a_table_keeps_numbers_of_every_length)
{
	enum { ROWS = 200, WIDTH = 10 };
	static uint64_t numbers[ROWS][WIDTH];
	const uint64_t *rows[ROWS];
	struct table_coder coder = { 0 };
	struct bytes packed = { 0 };
	struct table table;

	for (uint64_t row = 0; row < ROWS; row++) {
		uint64_t noise = row * UINT64_C(0x9e3779b97f4a7c15) >> row % 64;
		const uint64_t fields[WIDTH] = { noise,
						 noise,
						 row % 3 ? noise + row : 0,
						 0,
						 -row,
						 row < 99 ? row << 40 : noise << 63,
						 row % 3 ? 77 : 0,
						 row % 6 == 1 ? noise % 999 * 1000 : 0,
						 row % 2 << 63,
						 noise };

		rows[row] = memcpy(numbers[row], fields, sizeof(fields));
	}
	table_put(&coder, &packed, &(struct table_rows){ rows, ROWS, WIDTH, 2 });
	assert_true(table_get(&coder, (struct reader){ packed.at, packed.at + packed.len, false },
			      &table));
	for (int row = 0; row < ROWS; row++)
		for (int field = 0; field < WIDTH; field++)
			assert_int_equal(table.fields[field][row], numbers[row][field]);
	table_coder_free(&coder);
	vec_free(&packed);
}

TEST(a_column_of_a_later_release_is_read_past)
{
	struct column column = { "x", "", 1, .merge = (enum merge_rule)77 };
	struct stretch_info info = { .root_id = 1,
				     .interval_ns = 1,
				     .topology = { 1,
						   { { 1 } },
						   { { 1 } },
						   &(struct cpu_location){ 0 } },
				     .columns = { &column, 1, 1 } },
			    got = { 0 };
	struct bytes head = { 0 };

	stretch_info_put(&head, &info);
	put_field_string(&head, 99, "more");
	assert_true(stretch_info_get(reader_of(&head), &got));
	assert_string_equal(got.columns.at->unsupported, "it needs a newer cgperf");
	stretch_info_free(&got);
	vec_free(&head);
}

/* The window has hours, minutes and seconds, and pods come and go in it. */
static void a_window_is_the_sum_of_its_intervals(void **state)
{
	const struct window window = { AT(3600 - 70), AT(2 * 3600 + 130) };
	struct world *world = *state;
	struct tally *by_cpu, *by_socket;

	start(world, (struct recording_setup){ .wall_ns = AT(3600 - 100) }, 3);
	by_cpu = new_sum(world, PLACE_CPU);
	by_socket = new_sum(world, PLACE_SOCKET);
	record(world, 30, NS_PER_SEC, NULL);
	record(world, 100, NS_PER_SEC, by_cpu);
	recording_remove_pod(&world->recording, world->recording.containers.at[0]);
	recording_add_pod(&world->recording, "job", "run");
	record(world, 357, 10 * NS_PER_SEC, by_cpu);
	record(world, 130, NS_PER_SEC, by_cpu);
	record(world, 20, NS_PER_SEC, NULL);
	tally_merge(by_socket, by_cpu);
	save(world, window);
	for (int saved = 0; saved < 2; saved++) {
		ask(world, saved ? world->file : world->dir, window, PLACE_CPU);
		assert_same(world->answer, by_cpu);
		ask(world, saved ? world->file : world->dir, window, PLACE_SOCKET);
		assert_same(world->answer, by_socket);
	}
	ask(world, world->file, ALL_TIME, PLACE_SOCKET);
	assert_same(world->answer, by_socket);
	assert_int_equal(world->warnings.len, 0);
	tally_free(by_cpu);
	tally_free(by_socket);
}

static void every_culprit_is_kept_through_thinning(void **state)
{
	struct world *world = *state;
	struct tally *sum;

	start(world, (struct recording_setup){ .wall_ns = AT(3600 - 80) }, 300);
	sum = new_sum(world, PLACE_ALL);
	record(world, 11, 20 * NS_PER_SEC, sum);
	ask(world, world->dir, ALL_TIME, PLACE_ALL);
	assert_true(sum->cells.at[0]->waits.causes.len > 16);
	assert_same(world->answer, sum);
	tally_free(sum);
}

static void a_full_directory_is_thinned_and_its_totals_stay_exact(void **state)
{
	const struct cpuset one_cpu = { { 1 } }, one_socket = { { 3 } };
	struct world *world = *state;
	struct tally *sum;

	start(world, (struct recording_setup){ .limits = { NS_PER_DAY, STORE_FEWEST_BYTES } }, 6);
	sum = new_sum(world, PLACE_SOCKET);
	record(world, 1500, NS_PER_SEC, sum);
	assert_in_range(directory_bytes(world), STORE_FEWEST_BYTES / 2, STORE_FEWEST_BYTES);
	assert_int_equal(warnings_with(&world->warnings, "--max-disk is too small"), 1);
	ask(world, world->dir, ALL_TIME, PLACE_CPU);
	assert_int_equal(world->answer->places.kind, PLACE_SOCKET);
	assert_same(world->answer, sum);
	ask(world, world->dir, (struct window){ AT(1490), AT(1500) }, PLACE_CPU);
	assert_int_equal(world->answer->places.kind, PLACE_CPU);
	assert_int_equal(open_feed(world, world->dir, ALL_TIME, &one_cpu), 0);
	assert_int_equal(recall(world, ALL_TIME, PLACE_ALL), -EINVAL);
	assert_int_equal(open_feed(world, world->dir, ALL_TIME, &one_socket), 0);
	assert_int_equal(recall(world, ALL_TIME, PLACE_ALL), 0);
	tally_free(sum);
}

static void names_count_against_the_limit_too(void **state)
{
	struct world *world = *state;
	struct recording *recording = &world->recording;

	start(world, (struct recording_setup){ .limits = { NS_PER_DAY, STORE_FEWEST_BYTES } }, 1);
	for (int second = 0; second < 200; second++) {
		for (int i = 0; i < 40; i++)
			recording_remove_pod(recording, recording_add_pod(recording, "job", "run"));
		record(world, 1, NS_PER_SEC, NULL);
		assert_in_range(directory_bytes(world), 0, STORE_FEWEST_BYTES);
	}
}

static void history_older_than_the_retention_goes(void **state)
{
	struct world *world = *state;

	start(world, (struct recording_setup){ .limits = { NS_PER_HOUR, STORE_DEFAULT_BYTES } }, 1);
	record(world, 36, 5 * NS_PER_MINUTE, NULL);
	ask(world, world->dir, ALL_TIME, PLACE_ALL);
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

		start(world,
		      (struct recording_setup){ .boot = boot ? "second" : "first",
						.seed = boot,
						.wall_ns = AT(boot * 100),
						.without_faults = boot },
		      2);
		sum = new_sum(world, PLACE_ALL);
		record(world, 10, NS_PER_SEC, sum);
		cycles += total(sum, "cycles");
		tally_free(sum);
	}
	ask(world, world->dir, ALL_TIME, PLACE_ALL);
	assert_int_equal(world->answer->elapsed_ns, 20 * NS_PER_SEC);
	assert_int_equal(total(world->answer, "cycles"), cycles);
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

	start(world, (struct recording_setup){ 0 }, 2);
	sum = new_sum(world, PLACE_ALL);
	record(world, 70, NS_PER_SEC, sum);
	world->recording.wall_offset_ns -= 30 * NS_PER_SEC;
	record(world, 70, NS_PER_SEC, sum);
	world->recording.wall_offset_ns += 400 * NS_PER_DAY;
	record(world, 70, NS_PER_SEC, sum);
	ask(world, world->dir, ALL_TIME, PLACE_ALL);
	assert_same(world->answer, sum);
	ask(world, world->dir, (struct window){ AT(50), AT(60) }, PLACE_ALL);
	assert_int_equal(world->answer->elapsed_ns, 20 * NS_PER_SEC);
	tally_free(sum);
}

static void a_cpu_that_comes_online_late_has_its_place(void **state)
{
	struct world *world = *state;
	struct topology *topology = &world->recording.script.topology;
	struct tally *sum;

	start(world, (struct recording_setup){ 0 }, 4);
	sum = new_sum(world, PLACE_CORE);
	topology->known = topology->online = (struct cpuset){ { 3 } };
	record(world, 5, NS_PER_SEC, sum);
	topology->known = topology->online = (struct cpuset){ { 15 } };
	record(world, 5, NS_PER_SEC, sum);
	ask(world, world->dir, ALL_TIME, PLACE_CORE);
	assert_int_equal(world->answer->places.list.len, 4);
	assert_same(world->answer, sum);
	tally_free(sum);
}

enum { FEW = 5 };

/* Returns the path of the one segment, and each interval's cycles. */
static char *record_few(struct world *world, uint64_t cycles[FEW])
{
	glob_t found;
	char *path;

	start(world, (struct recording_setup){ 0 }, 2);
	for (int i = 0; i < FEW; i++) {
		record(world, 1, NS_PER_SEC, NULL);
		cycles[i] = total(world->recording.tally, "cycles");
	}
	stop(world);
	found = files(world, "*.intervals");
	assert_int_equal(found.gl_pathc, 1);
	path = xstrdup(found.gl_pathv[0]);
	globfree(&found);
	return path;
}

/* Returns how many intervals are there. Each is exact, and has its names. */
static int check_few(struct world *world, const char *path, const uint64_t cycles[FEW])
{
	int there = 0;

	if (open_feed(world, path, ALL_TIME, NULL))
		return 0;
	for (int i = 0; i < FEW; i++) {
		tally_free(world->answer);
		assert_int_equal(recall(world, (struct window){ AT(i), AT(i + 1) }, PLACE_ALL), 0);
		assert_int_equal(total(world->answer, "cycles"),
				 world->answer->elapsed_ns ? cycles[i] : 0);
		cell_each(cell, world->answer)
			assert_string_equal(cell->key.cgroup->labels->value[LABEL_CONTAINER],
					    "app");
		there += world->answer->elapsed_ns != 0;
	}
	return there;
}

static void damage_anywhere_costs_one_block_and_is_said(void **state)
{
	struct world *world = *state;
	uint64_t cycles[FEW];
	char *segment = record_few(world, cycles);
	int losses = 0;

	save(world, ALL_TIME);
	for (int saved = 0; saved < 2; saved++) {
		const char *path = saved ? world->file : segment;

		for (off_t at = 0; at < size_of(path); at += 7) {
			int there;

			strings_free(&world->warnings);
			flip(path, at);
			there = check_few(world, saved ? world->file : world->dir, cycles);
			flip(path, at);
			assert_in_range(there, FEW - 1, FEW);
			assert_true(there == FEW || warnings_with(&world->warnings, "damaged"));
			losses += there < FEW;
		}
	}
	assert_true(losses > 100);
	free(segment);
}

/* As kill -9 or a power cut leaves it. */
static void a_segment_cut_anywhere_keeps_its_whole_blocks(void **state)
{
	struct world *world = *state;
	uint64_t cycles[FEW];
	char *segment = record_few(world, cycles);
	int before = FEW;

	for (off_t size = size_of(segment) - 1; size > 0; size -= 13) {
		int there;

		assert_int_equal(truncate(segment, size), 0);
		there = check_few(world, world->dir, cycles);
		assert_in_range(there, MAX(before - 1, 0), MIN(before, FEW - 1));
		before = there;
	}
	assert_int_equal(before, 0);
	assert_int_equal(world->warnings.len, 0);
	free(segment);
}

static void a_damaged_sum_is_made_up_from_its_intervals(void **state)
{
	struct world *world = *state;
	struct tally *sum;
	glob_t found;

	start(world, (struct recording_setup){ 0 }, 2);
	sum = new_sum(world, PLACE_ALL);
	record(world, 70, NS_PER_SEC, sum);
	found = files(world, "*.minutes");
	flip(found.gl_pathv[0], size_of(found.gl_pathv[0]) - 10);
	globfree(&found);
	ask(world, world->dir, ALL_TIME, PLACE_ALL);
	assert_same(world->answer, sum);
	assert_int_equal(warnings_with(&world->warnings, "damaged"), 1);
	tally_free(sum);
}

static void a_newer_format_and_a_second_collector_are_refused(void **state)
{
	struct world *world = *state;
	const struct recorder_setup setup = { world->dir, NO_GROUP,
					      .limits = { NS_PER_DAY, 1 << 30 } };
	struct disk_recorder *second;
	uint8_t header[RECORD_HEADER];
	uint64_t cycles[FEW];
	char *segment = record_few(world, cycles);
	int fd = open(segment, O_RDWR);
	uint32_t crc;

	start(world, (struct recording_setup){ 0 }, 0);
	assert_int_equal(disk_recorder_open(&setup, &second, &world->err), -EBUSY);
	stop(world);
	assert_int_equal(read(fd, header, sizeof(header)), sizeof(header));
	header[8] = STORE_VERSION + 1;
	crc = htole32(checksum(header, sizeof(header) - sizeof(crc)));
	memcpy(header + sizeof(header) - sizeof(crc), &crc, sizeof(crc));
	assert_int_equal(pwrite(fd, header, sizeof(header), 0), sizeof(header));
	close(fd);
	assert_int_equal(open_feed(world, world->dir, ALL_TIME, NULL), -ENOTSUP);
	assert_int_equal(open_feed(world, segment, ALL_TIME, NULL), -ENOTSUP);
	assert_non_null(strstr(world->err.text, "newer cgperf"));
	assert_int_equal(disk_recorder_open(&setup, &second, &world->err), -ENOTSUP);
	free(segment);
}

TEST(a_lasting_name_has_nothing_that_a_deploy_changes)
{
	static const char *const cases[][5] = {
		/* pod, container, its id, its image, the name */
		{ "api-7d9f8c6b5-x2x4z", "app", "0123abcd", "shop:1", "ns/api/app" },
		{ "node-exporter-5k8tw", NULL, NULL, NULL, "ns/node-exporter" },
		{ "backup-29540160-bq7wl", "run", NULL, NULL, "ns/backup/run" },
		{ "postgres-0", "db", NULL, NULL, "ns/postgres-0/db" },
		{ "my-redis", "db", NULL, NULL, "ns/my-redis/db" },
		{ NULL, "web", "0123abcd", "nginx", "web" },
		{ NULL, "0123", "0123abcd", "nginx", "nginx" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *name = lasting_name(
			&(struct labels){ .value = { [LABEL_NAMESPACE] = "ns",
						     [LABEL_POD] = (char *)cases[i][0],
						     [LABEL_CONTAINER] = (char *)cases[i][1],
						     [LABEL_CONTAINER_ID] = (char *)cases[i][2],
						     [LABEL_IMAGE] = (char *)cases[i][3] } });

		assert_string_equal(name, cases[i][4]);
		free(name);
	}
	assert_null(lasting_name(&(struct labels){ 0 }));
}

#define world_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_keeps_numbers_of_every_length),
		cmocka_unit_test(a_column_of_a_later_release_is_read_past),
		world_test(a_window_is_the_sum_of_its_intervals),
		world_test(every_culprit_is_kept_through_thinning),
		world_test(a_full_directory_is_thinned_and_its_totals_stay_exact),
		world_test(names_count_against_the_limit_too),
		world_test(history_older_than_the_retention_goes),
		world_test(history_runs_on_across_a_reboot_with_a_gap),
		world_test(no_step_of_the_clock_loses_counts),
		world_test(a_cpu_that_comes_online_late_has_its_place),
		world_test(damage_anywhere_costs_one_block_and_is_said),
		world_test(a_segment_cut_anywhere_keeps_its_whole_blocks),
		world_test(a_damaged_sum_is_made_up_from_its_intervals),
		world_test(a_newer_format_and_a_second_collector_are_refused),
		cmocka_unit_test(a_lasting_name_has_nothing_that_a_deploy_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
