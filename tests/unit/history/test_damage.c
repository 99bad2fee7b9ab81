/* Files that are damaged, cut short or somebody else's. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/unix_socket.h"
#include "history/data_dir.h"
#include "unit/store_world.h"

static void flip(const char *path, off_t offset)
{
	int fd = open(path, O_RDWR);
	uint8_t byte = 0;

	assert_int_equal(pread(fd, &byte, 1, offset), 1);
	byte ^= 0x10;
	assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
	close(fd);
}

enum { FEW = 5 };

/* Returns the path of the one segment, and each interval's cycles. */
static char *record_few(struct world *world, uint64_t cycles[FEW])
{
	glob_t found;
	char *path;

	world_start(world, (struct recording_setup){ 0 }, 2);
	for (int i = 0; i < FEW; i++) {
		world_record(world, 1, NS_PER_SEC, NULL);
		cycles[i] = total_of(world->recording.tally, "cycles");
	}
	world_stop(world);
	found = world_files(world, "*.intervals");
	assert_int_equal(found.gl_pathc, 1);
	path = xstrdup(found.gl_pathv[0]);
	globfree(&found);
	return path;
}

/* Returns how many intervals are there. Each is exact, and has its names. */
static int check_few(struct world *world, const char *path, const uint64_t cycles[FEW])
{
	int there = 0;

	if (world_open(world, path, ALL_TIME, NULL))
		return 0;
	for (int i = 0; i < FEW; i++) {
		tally_free(world->answer);
		assert_int_equal(
			world_recall(world, (struct window){ AT(i), AT(i + 1) }, PLACE_ALL), 0);
		assert_int_equal(total_of(world->answer, "cycles"),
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

	world_save(world, ALL_TIME);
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

	world_start(world, (struct recording_setup){ 0 }, 2);
	sum = world_new_sum(world, PLACE_ALL);
	world_record(world, 70, NS_PER_SEC, sum);
	found = world_files(world, "*.minutes");
	flip(found.gl_pathv[0], size_of(found.gl_pathv[0]) - 10);
	globfree(&found);
	world_ask(world, world->dir, ALL_TIME, PLACE_ALL);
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

	world_start(world, (struct recording_setup){ 0 }, 0);
	assert_int_equal(disk_recorder_open(&setup, &second, &world->err), -EBUSY);
	world_stop(world);
	assert_int_equal(read(fd, header, sizeof(header)), sizeof(header));
	header[8] = STORE_VERSION + 1;
	crc = htole32(checksum(header, sizeof(header) - sizeof(crc)));
	memcpy(header + sizeof(header) - sizeof(crc), &crc, sizeof(crc));
	assert_int_equal(pwrite(fd, header, sizeof(header), 0), sizeof(header));
	close(fd);
	assert_int_equal(world_open(world, world->dir, ALL_TIME, NULL), -ENOTSUP);
	assert_int_equal(world_open(world, segment, ALL_TIME, NULL), -ENOTSUP);
	assert_non_null(strstr(world->err.text, "newer cgperf"));
	assert_int_equal(disk_recorder_open(&setup, &second, &world->err), -ENOTSUP);
	free(segment);
}

static void a_last_segment_that_cannot_be_summed_does_not_split_later_sums(void **state)
{
	struct world *world = *state;
	glob_t found;

	world_start(world, (struct recording_setup){ .boot = "first" }, 2);
	world_record(world, 1, NS_PER_SEC, NULL);
	world_stop(world);
	found = world_files(world, "*.intervals");
	flip(found.gl_pathv[0], size_of(found.gl_pathv[0]) - 10);
	globfree(&found);
	found = world_files(world, "*.minutes");
	for (size_t i = 0; i < found.gl_pathc; i++)
		assert_int_equal(unlink(found.gl_pathv[i]), 0);
	globfree(&found);

	world_start(world, (struct recording_setup){ .boot = "second", .wall_ns = AT(60) }, 2);
	for (int minute = 0; minute < 5; minute++)
		world_record(world, 3, 20 * NS_PER_SEC, NULL);
	found = world_files(world, "*.minutes");
	assert_int_equal(found.gl_pathc, 1);
	globfree(&found);
}

static void a_group_loses_the_segments_even_in_a_directory_with_other_files(void **state)
{
	struct world *world = *state;
	uint64_t cycles[FEW];
	char *segment = record_few(world, cycles), *other = xasprintf("%s/notes", world->dir);
	struct stat status;

	close(creat(other, 0644));
	assert_int_equal(chmod(segment, 0640) | chmod(world->dir, 0750), 0);
	world_start(world, (struct recording_setup){ 0 }, 0);
	assert_int_equal(stat(segment, &status), 0);
	assert_int_equal(status.st_mode & ALLPERMS, 0600);
	assert_int_equal(stat(world->dir, &status), 0);
	assert_int_equal(status.st_mode & ALLPERMS, 0750);
	free(segment);
	free(other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		world_test(damage_anywhere_costs_one_block_and_is_said),
		world_test(a_segment_cut_anywhere_keeps_its_whole_blocks),
		world_test(a_damaged_sum_is_made_up_from_its_intervals),
		world_test(a_newer_format_and_a_second_collector_are_refused),
		world_test(a_last_segment_that_cannot_be_summed_does_not_split_later_sums),
		world_test(a_group_loses_the_segments_even_in_a_directory_with_other_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
