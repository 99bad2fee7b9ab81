#include <errno.h>
#include <stdlib.h>

#include "base/mem.h"
#include "cgroup/files.h"
#include "unit/scratch.h"
#include "unit/unit.h"

static uint64_t value_of(const struct cgroup_mount *mount, const char *path, enum cgroup_stat stat)
{
	uint64_t value = 0;

	assert_int_equal(cgroup_stat_read(mount, path, stat, &value), 0);
	return value;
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
	struct cgroup_mount mount = { .path = scratch_make(), .cpu_path = scratch_make() };

	scratch_write(mount.path, "usage_usec 9\n", "a/cpu.stat");
	scratch_write(mount.path, "some avg10=0.00 total=7\n", "a/cpu.pressure");
	scratch_write(mount.cpu_path, "nr_periods 8\nnr_throttled 4\nthrottled_time 1234\n",
		      "a/cpu.stat");
	assert_int_equal(value_of(&mount, "/a", CGROUP_THROTTLED_TIME), 1234);
	assert_int_equal(value_of(&mount, "/a", CGROUP_THROTTLED_PERIODS), 4);
	assert_int_equal(value_of(&mount, "/a", CGROUP_CPU_PRESSURE), 7000);
	scratch_remove(mount.path);
	scratch_remove(mount.cpu_path);
}

TEST(what_is_missing_is_not_zero)
{
	struct cgroup_mount mount = { .path = scratch_make() };
	uint64_t value = 42;

	scratch_write(mount.path, "usage_usec 9\nnr_throttled many\n", "a/cpu.stat");
	scratch_write(mount.path, "full avg10=0.00 total=5\n", "a/io.pressure");
	assert_int_equal(cgroup_stat_read(&mount, "/a", CGROUP_THROTTLED_TIME, &value), -ENODATA);
	assert_int_equal(cgroup_stat_read(&mount, "/a", CGROUP_IO_PRESSURE, &value), -ENODATA);
	assert_int_equal(cgroup_stat_read(&mount, "/a", CGROUP_THROTTLED_PERIODS, &value), -EINVAL);
	assert_int_equal(cgroup_stat_read(&mount, "/a", CGROUP_CPU_PRESSURE, &value), -ENOENT);
	assert_int_equal(value, 42);
	scratch_remove(mount.path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(v2_times_become_nanoseconds),
		cmocka_unit_test(a_hybrid_host_throttles_in_v1_and_has_pressure_in_v2),
		cmocka_unit_test(what_is_missing_is_not_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
