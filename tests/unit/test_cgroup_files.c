#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"
#include "cgroup/files.h"
#include "unit/scratch.h"
#include "unit/unit.h"

static uint64_t value_of(const struct cgroup_mount *mount, const char *path, enum cgroup_stat stat)
{
	uint64_t values[CGROUP_FIELD_COUNT];

	assert_int_equal(cgroup_stats_read(mount, path, STAT_BIT(stat), values, NULL),
			 STAT_BIT(stat));
	return values[stat];
}

TEST(v2_times_become_nanoseconds)
{
	struct cgroup_mount mount = { .path = scratch_make() };

	scratch_write(mount.path, "usage_usec 9\nnr_throttled 3\nthrottled_usec 250\nnr_bursts 0\n",
		      "a/cpu.stat");
	scratch_write(mount.path, "some avg10=1.00 total=11\nfull avg10=0.50 total=5\n",
		      "a/cpu.pressure");
	scratch_write(mount.path, "full avg10=0.00 total=6\nsome avg10=0.00 total=12\n",
		      "a/memory.pressure");
	scratch_write(mount.path, "some avg10=0.00 total=13\n", "io.pressure");
	assert_int_equal(value_of(&mount, "/a", CGROUP_THROTTLED_TIME), 250000);
	assert_int_equal(value_of(&mount, "/a", CGROUP_THROTTLED_PERIODS), 3);
	assert_int_equal(value_of(&mount, "/a", CGROUP_CPU_PRESSURE), 11000);
	assert_int_equal(value_of(&mount, "/a", CGROUP_MEMORY_PRESSURE), 12000);
	assert_int_equal(value_of(&mount, "/", CGROUP_IO_PRESSURE), 13000);
	scratch_remove(mount.path);
}

TEST(a_hybrid_host_throttles_in_v1_and_has_pressure_in_v2)
{
	char *v1 = scratch_make();
	struct cgroup_mount mount = { .path = scratch_make(), .v1_paths[CONTROLLER_CPU] = v1 };

	scratch_write(mount.path, "usage_usec 9\n", "a/cpu.stat");
	scratch_write(mount.path, "some avg10=0.00 total=7\n", "a/cpu.pressure");
	scratch_write(v1, "nr_periods 8\nnr_throttled 4\nthrottled_time 1234\n", "a/cpu.stat");
	assert_int_equal(value_of(&mount, "/a", CGROUP_THROTTLED_TIME), 1234);
	assert_int_equal(value_of(&mount, "/a", CGROUP_THROTTLED_PERIODS), 4);
	assert_int_equal(value_of(&mount, "/a", CGROUP_CPU_PRESSURE), 7000);
	scratch_remove(mount.path);
	scratch_remove(v1);
}

TEST(what_is_missing_is_not_zero)
{
	struct cgroup_mount mount = { .path = scratch_make() };
	uint64_t values[CGROUP_FIELD_COUNT] = { 42 };

	scratch_write(mount.path, "usage_usec 9\nnr_throttled many\n", "a/cpu.stat");
	scratch_write(mount.path, "full avg10=0.00 total=5\n", "a/io.pressure");
	assert_int_equal(cgroup_stats_read(&mount, "/a", ~0U, values, NULL), 0);
	assert_int_equal(values[0], 42);
	scratch_remove(mount.path);
}

TEST(limits_memory_and_io_are_read_from_v2)
{
	struct cgroup_mount mount = { .path = scratch_make() };
	char devices[400 * 64] = "";

	scratch_write(mount.path, "25000 50000\n", "a/cpu.max");
	scratch_write(mount.path, "max 100000\n", "b/cpu.max");
	scratch_write(mount.path, "4096\n", "a/memory.current");
	scratch_write(mount.path, "8192\n", "a/memory.max");
	scratch_write(mount.path, "max\n", "b/memory.max");
	for (char *end = devices; end < devices + 400 * 50;)
		end = stpcpy(end, "8:0 rbytes=1 wbytes=20 rios=7 wios=7 dbytes=70000\n");
	scratch_write(mount.path, devices, "a/io.stat");
	scratch_write(mount.path, "", "b/io.stat");
	assert_int_equal(value_of(&mount, "/a", CGROUP_CPU_LIMIT), 500);
	assert_int_equal(value_of(&mount, "/b", CGROUP_CPU_LIMIT), CGROUP_NO_LIMIT);
	assert_int_equal(value_of(&mount, "/a", CGROUP_MEMORY_USAGE), 4096);
	assert_int_equal(value_of(&mount, "/a", CGROUP_MEMORY_LIMIT), 8192);
	assert_int_equal(value_of(&mount, "/b", CGROUP_MEMORY_LIMIT), CGROUP_NO_LIMIT);
	assert_int_equal(value_of(&mount, "/a", CGROUP_IO_READ_BYTES), 400);
	assert_int_equal(value_of(&mount, "/a", CGROUP_IO_WRITE_BYTES), 8000);
	assert_int_equal(value_of(&mount, "/b", CGROUP_IO_WRITE_BYTES), 0);
	scratch_remove(mount.path);
}

TEST(limits_memory_and_io_are_read_from_v1)
{
	char *v1 = scratch_make();
	struct cgroup_mount mount = { .path = scratch_make(), .v1_paths = { v1, v1, v1 } };
	const char *bytes = "8:0 Read 3\n8:0 Write 40\n8:0 Total 43\n8:16 Read 5\nTotal 48\n";

	scratch_write(v1, "20000\n", "a/cpu.cfs_quota_us");
	scratch_write(v1, "100000\n", "a/cpu.cfs_period_us");
	scratch_write(v1, "-1\n", "b/cpu.cfs_quota_us");
	scratch_write(v1, "4096\n", "a/memory.usage_in_bytes");
	scratch_write(v1, "8192\n", "a/memory.limit_in_bytes");
	scratch_write(v1, "9223372036854771712\n", "b/memory.limit_in_bytes");
	scratch_write(v1, bytes, "a/blkio.throttle.io_service_bytes_recursive");
	assert_int_equal(value_of(&mount, "/a", CGROUP_CPU_LIMIT), 200);
	assert_int_equal(value_of(&mount, "/b", CGROUP_CPU_LIMIT), CGROUP_NO_LIMIT);
	assert_int_equal(value_of(&mount, "/a", CGROUP_MEMORY_USAGE), 4096);
	assert_int_equal(value_of(&mount, "/a", CGROUP_MEMORY_LIMIT), 8192);
	assert_int_equal(value_of(&mount, "/b", CGROUP_MEMORY_LIMIT), CGROUP_NO_LIMIT);
	assert_int_equal(value_of(&mount, "/a", CGROUP_IO_READ_BYTES), 8);
	assert_int_equal(value_of(&mount, "/a", CGROUP_IO_WRITE_BYTES), 40);

	/* Until v1 counts some device, its zeros mean nothing. */
	assert_true(cgroup_stats_absent(&mount) & STAT_BIT(CGROUP_IO_READ_BYTES));
	scratch_write(v1, bytes, "blkio.throttle.io_service_bytes_recursive");
	assert_false(cgroup_stats_absent(&mount) & STAT_BIT(CGROUP_IO_READ_BYTES));
	scratch_remove(mount.path);
	scratch_remove(v1);
}

TEST(files_stay_open_within_the_allowance_and_are_opened_again_after_a_failure)
{
	const unsigned int wanted = STAT_BIT(CGROUP_CPU_PRESSURE) | STAT_BIT(CGROUP_CPU_LIMIT) |
				    STAT_BIT(CGROUP_MEMORY_USAGE) | STAT_BIT(CGROUP_IO_READ_BYTES);
	struct cgroup_mount mount = { .path = scratch_make() };
	struct file_allowance allowance = { 2, 1000 };
	struct kept_files kept = { .allowance = &allowance };
	uint64_t values[CGROUP_FIELD_COUNT];
	int unreadable = open("/dev/null", O_WRONLY | O_CLOEXEC);

	scratch_write(mount.path, "some total=1\n", "a/cpu.pressure");
	scratch_write(mount.path, "max 100000\n", "a/cpu.max");
	scratch_write(mount.path, "8:0 rbytes=3\n", "a/io.stat");
	for (int usage = 1; usage <= 3; usage++) {
		scratch_write(mount.path, (char[]){ (char)('0' + usage), 0 }, "a/memory.current");
		assert_int_equal(cgroup_stats_read(&mount, "/a", wanted, values, &kept), wanted);
		assert_int_equal(values[CGROUP_MEMORY_USAGE], usage);
		assert_true(kept.fd[CGROUP_CPU_PRESSURE] && kept.fd[CGROUP_MEMORY_USAGE]);
		assert_false(kept.fd[CGROUP_CPU_LIMIT] || kept.fd[CGROUP_IO_READ_BYTES]);
		if (usage == 2)
			dup2(unreadable, kept.fd[CGROUP_MEMORY_USAGE]);
	}
	kept_files_close(&kept);
	assert_int_equal(allowance.left, 2);

	allowance.below_fd = unreadable;
	assert_int_equal(cgroup_stats_read(&mount, "/a", wanted, values, &kept), wanted);
	assert_int_equal(allowance.left, 2);
	close(unreadable);
	scratch_remove(mount.path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(v2_times_become_nanoseconds),
		cmocka_unit_test(a_hybrid_host_throttles_in_v1_and_has_pressure_in_v2),
		cmocka_unit_test(what_is_missing_is_not_zero),
		cmocka_unit_test(limits_memory_and_io_are_read_from_v2),
		cmocka_unit_test(limits_memory_and_io_are_read_from_v1),
		cmocka_unit_test(
			files_stay_open_within_the_allowance_and_are_opened_again_after_a_failure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
