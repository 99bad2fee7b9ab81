#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "cgroup/files.h"
#include "cgroup/io_stat.h"
#include "unit/scratch.h"
#include "unit/unit.h"

static uint64_t value_of(const struct cgroup_mount *mount, const char *path, enum cgroup_stat stat)
{
	uint64_t value = 0;

	assert_true(cgroup_stat_read(mount, path, stat, &value, NULL));
	return value;
}

TEST(v2_times_become_nanoseconds)
{
	struct cgroup_mount mount = { .path = scratch_make() };

	scratch_write(mount.path, "usage_usec 9\nuser_usec 3\nsystem_usec 6\n", "a/cpu.stat");
	scratch_write(mount.path, "some avg10=1.00 total=11\nfull avg10=0.50 total=5\n",
		      "a/cpu.pressure");
	scratch_write(mount.path, "full avg10=0.00 total=6\nsome avg10=0.00 total=12\n",
		      "a/memory.pressure");
	scratch_write(mount.path, "some avg10=0.00 total=13\n", "io.pressure");
	assert_int_equal(value_of(&mount, "/a", CGROUP_USER_TIME), 3000);
	assert_int_equal(value_of(&mount, "/a", CGROUP_SYSTEM_TIME), 6000);
	assert_int_equal(value_of(&mount, "/a", CGROUP_CPU_PRESSURE), 11000);
	assert_int_equal(value_of(&mount, "/a", CGROUP_MEMORY_PRESSURE), 12000);
	assert_int_equal(value_of(&mount, "/", CGROUP_IO_PRESSURE), 13000);
	scratch_remove(mount.path);
}

TEST(a_hybrid_host_has_memory_in_v1_and_pressure_in_v2)
{
	char *v1 = scratch_make();
	struct cgroup_mount mount = { .path = scratch_make(), .v1_paths[CONTROLLER_MEMORY] = v1 };

	scratch_write(mount.path, "inactive_file 9\n", "a/memory.stat");
	scratch_write(mount.path, "some avg10=0.00 total=7\n", "a/cpu.pressure");
	scratch_write(v1, "inactive_file 8\ntotal_inactive_file 4096\n", "a/memory.stat");
	assert_int_equal(value_of(&mount, "/a", CGROUP_MEMORY_WORKING_SET), 4096);
	assert_int_equal(value_of(&mount, "/a", CGROUP_CPU_PRESSURE), 7000);
	scratch_remove(mount.path);
	scratch_remove(v1);
}

TEST(what_is_missing_is_not_zero)
{
	struct cgroup_mount mount = { .path = scratch_make() };
	uint64_t value = 42;

	scratch_write(mount.path, "usage_usec 9\nuser_usec many\n", "a/cpu.stat");
	scratch_write(mount.path, "full avg10=0.00 total=5\n", "a/io.pressure");
	for (int stat = 0; stat < CGROUP_STAT_COUNT; stat++)
		assert_false(cgroup_stat_read(&mount, "/a", stat, &value, NULL));
	assert_int_equal(value, 42);
	scratch_remove(mount.path);
}

TEST(a_host_says_why_it_lacks_a_figure)
{
	struct cgroup_mount mount = { .path = scratch_make(), .root_id = 1 };

	scratch_write(mount.path, "cpuset io\n", "cgroup.controllers");
	assert_non_null(strstr(cgroup_stat_unsupported(&mount, CGROUP_IO_PRESSURE), "psi=1"));
	assert_non_null(
		strstr(cgroup_stat_unsupported(&mount, CGROUP_CPU_LIMIT), "cpu controller"));
	assert_non_null(cgroup_stat_unsupported(&mount, CGROUP_MEMORY_PEAK));
	assert_null(cgroup_stat_unsupported(&mount, CGROUP_IO_READ_BYTES));
	scratch_write(mount.path, "some total=0\n", "cpu.pressure");
	mount.v1_paths[CONTROLLER_CPU] = mount.path;
	assert_null(cgroup_stat_unsupported(&mount, CGROUP_IO_PRESSURE));
	assert_null(cgroup_stat_unsupported(&mount, CGROUP_CPU_LIMIT));
	mount.mode = CGROUP_V1;
	assert_non_null(cgroup_stat_unsupported(&mount, CGROUP_USER_TIME));
	scratch_remove(mount.path);
}

TEST(a_long_file_is_read_whole)
{
	struct cgroup_mount mount = { .path = scratch_make() };
	struct disk_stacks stacks = { .sysfs = mount.path };
	struct io_stat stat = { 0 };
	struct io_growth growth;
	char devices[400 * 64] = "", *end = devices, *text;

	for (int i = 0; i < 400; i++)
		end += sprintf(end, "8:%d rbytes=1 wbytes=20 rios=7 wios=7 dbytes=70000\n", i);
	scratch_write(mount.path, devices, "a/io.stat");
	text = cgroup_file_read(&mount, "/a", FILE_IO_STAT, NULL);
	growth = io_stat_advance(&stat, text, &stacks, NS_PER_SEC);
	assert_int_equal(growth.bytes[IO_READ], 400);
	assert_int_equal(growth.bytes[IO_WRITE], 8000);
	free(text);
	vec_free(&stat);
	disk_stacks_forget(&stacks);
	scratch_remove(mount.path);
}

static void stack_on(const char *sysfs, const char *upper, const char *name, const char *lower)
{
	scratch_write(sysfs, lower, "dev/block/%s/slaves/%s/dev", upper, name);
}

/* 253:1 lies on 253:0, and that on a partition of 8:0. 9:0 mirrors 8:16 and 8:32. */
TEST(bytes_count_once_however_disks_are_stacked)
{
	static const struct {
		const char *text;
		int seconds_later, written;
		bool reset;
	} steps[] = {
		{ "253:0 wbytes=32\n8:0 wbytes=32\n", 1, 32, false },
		{ "253:1 wbytes=32\n253:0 wbytes=64\n8:0 wbytes=64\n", 1, 32, false },
		/* Some bytes go straight to the disk; some reach it a reading late; some never. */
		{ "253:1 wbytes=32\n253:0 wbytes=70\n8:0 wbytes=75\n", 1, 11, false },
		{ "253:1 wbytes=32\n253:0 wbytes=90\n8:0 wbytes=75\n", 1, 20, false },
		{ "253:1 wbytes=32\n253:0 wbytes=90\n8:0 wbytes=85\n", 1, 0, false },
		{ "253:1 wbytes=32\n253:0 wbytes=90\n8:0 wbytes=88\n", 60, 3, false },
		/* One device goes, and the other's growth is not taken for a fall of the sum. */
		{ "8:0 wbytes=95\n", 1, 7, true },
		{ "9:0 wbytes=8\n8:0 wbytes=95\n", 1, 8, false },
		{ "9:0 Read 0\n9:0 Write 9\n8:16 Write 9\n8:32 Write 9\n8:0 Write 95\nTotal 122\n",
		  1, 1, false },
		/* A volume spans two disks. It writes to one, and the other is written directly. */
		{ "253:2 wbytes=10\n9:0 wbytes=9\n8:16 wbytes=19\n8:32 wbytes=9\n8:0 wbytes=105\n",
		  1, 20, false },
	};
	char *sysfs = scratch_make();
	struct disk_stacks stacks = { .sysfs = sysfs };
	struct io_stat stat = { 0 };
	uint64_t now = 0;

	stack_on(sysfs, "253:1", "dm-0", "253:0");
	stack_on(sysfs, "253:0", "sda2", "8:2");
	scratch_write(sysfs, "2", "dev/block/253:0/slaves/sda2/partition");
	scratch_write(sysfs, "8:0", "dev/block/253:0/slaves/dev");
	stack_on(sysfs, "253:2", "sda", "8:0");
	stack_on(sysfs, "253:2", "sdb", "8:16");
	scratch_write(sysfs, "raid1", "dev/block/9:0/md/level");
	stack_on(sysfs, "9:0", "sdb", "8:16");
	stack_on(sysfs, "9:0", "sdc", "8:32");
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct io_growth growth = io_stat_advance(
			&stat, steps[i].text, &stacks, now += steps[i].seconds_later * NS_PER_SEC);

		assert_int_equal(growth.bytes[IO_WRITE], steps[i].written);
		assert_int_equal(growth.reset, steps[i].reset);
	}
	vec_free(&stat);
	disk_stacks_forget(&stacks);
	scratch_remove(sysfs);
}

TEST(files_stay_open_within_the_allowance_and_are_opened_again_after_a_failure)
{
	struct cgroup_mount mount = { .path = scratch_make() };
	struct file_allowance allowance = { 1, 1000 };
	struct kept_files kept = { .allowance = &allowance };
	int unreadable = open("/dev/null", O_WRONLY | O_CLOEXEC);
	uint64_t value = 0;

	scratch_write(mount.path, "some total=1\n", "a/cpu.pressure");
	for (int usage = 1; usage <= 3; usage++) {
		scratch_write(mount.path, (char[]){ (char)('0' + usage), 0 }, "a/memory.current");
		assert_true(cgroup_stat_read(&mount, "/a", CGROUP_MEMORY_USAGE, &value, &kept));
		assert_int_equal(value, usage);
		assert_true(cgroup_stat_read(&mount, "/a", CGROUP_CPU_PRESSURE, &value, &kept));
		assert_true(kept.fd[FILE_MEMORY_USAGE] && !kept.fd[FILE_CPU_PRESSURE]);
		if (usage == 2)
			dup2(unreadable, kept.fd[FILE_MEMORY_USAGE]);
	}
	kept_files_close(&kept);
	assert_int_equal(allowance.left, 1);

	allowance.below_fd = unreadable;
	assert_true(cgroup_stat_read(&mount, "/a", CGROUP_MEMORY_USAGE, &value, &kept));
	assert_int_equal(allowance.left, 1);
	close(unreadable);
	scratch_remove(mount.path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(v2_times_become_nanoseconds),
		cmocka_unit_test(a_hybrid_host_has_memory_in_v1_and_pressure_in_v2),
		cmocka_unit_test(what_is_missing_is_not_zero),
		cmocka_unit_test(a_host_says_why_it_lacks_a_figure),
		cmocka_unit_test(a_long_file_is_read_whole),
		cmocka_unit_test(bytes_count_once_however_disks_are_stacked),
		cmocka_unit_test(
			files_stay_open_within_the_allowance_and_are_opened_again_after_a_failure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
