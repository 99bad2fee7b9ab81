/* I/O and the page cache, on RAM disks under device-mapper; with the io controller on v2 or v1. */
#include <fcntl.h>
#include <linux/dm-ioctl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "live/controllers.h"
#include "vm/guest.h"

enum { DISK_MIB = 128, SECTOR = 512 };

struct dm_request {
	struct dm_ioctl head;
	struct dm_target_spec target;
	char parameters[64];
};

static void dm_call(int control, unsigned long command, const char *name, const char *below)
{
	struct dm_request request = { { .version = { DM_VERSION_MAJOR },
					.data_size = sizeof(request),
					.data_start = offsetof(struct dm_request, target),
					.target_count = command == DM_TABLE_LOAD },
				      .target = { .length = DISK_MIB * MIB / SECTOR,
						  .target_type = "linear" } };

	snprintf(request.head.name, sizeof(request.head.name), "%s", name);
	snprintf(request.parameters, sizeof(request.parameters), "%s 0", below);
	assert_int_equal(ioctl(control, command, &request), 0);
}

/* The first is /dev/dm-0, and so on. */
static void stack_volume(const char *name, const char *below)
{
	int control = open("/dev/mapper/control", O_RDWR | O_CLOEXEC);

	dm_call(control, DM_DEV_CREATE, name, below);
	dm_call(control, DM_TABLE_LOAD, name, below);
	dm_call(control, DM_DEV_SUSPEND, name, below);
	close(control);
}

LIVE_TEST(the_guest_gets_its_disks)
{
	run_ok(t, "insmod /lib/brd.ko rd_nr=2 rd_size=%d", DISK_MIB * 1024);
	run_ok(t, "insmod /lib/dm-mod.ko");
	stack_volume("lower", "/dev/ram0");
	stack_volume("upper", "/dev/dm-0");
	if (cgroups_are("hybrid")) {
		assert_int_equal(mkdir("/sys/fs/cgroup/blkio", 0755), 0);
		run_ok(t, "mount -t cgroup -o blkio cgroup /sys/fs/cgroup/blkio");
	}
	assert_int_equal(access("/dev/dm-1", W_OK), 0);
}

static void write_directly(struct live *t, const char *name, const char *disk, int mib)
{
	finish(start_in(t, name, "cgstore direct %s %d exit", disk, mib), 0);
}

/* An emulated collector can be late for a reading, which it gives as doubt. */
static void assert_written(const json_t *row, int mib)
{
	assert_int_equal(value_of(row, "io-write-bytes"), mib * MIB);
}

LIVE_TEST(bytes_count_once_through_any_number_of_layers)
{
	static const char *const disks[] = { "ram0", "dm-0", "dm-1" };
	struct run *stat;
	json_t *rows;

	for (size_t i = 0; i < ARRAY_SIZE(disks); i++)
		make_controlled(t, disks[i]);
	stat = stat_start(t, "-e io-write-bytes,cs -G $TREE --depth 1");
	for (size_t i = 0; i < ARRAY_SIZE(disks); i++)
		write_directly(t, disks[i], text(t, "/dev/%s", disks[i]), 32);
	rows = stat_stop(stat);
	for (size_t i = 0; i < ARRAY_SIZE(disks); i++)
		assert_written(row_in(t, rows, disks[i]), 32);
	assert_written(row_in(t, rows, ""), 3 * 32);
	/* The kernel's own file has them on each layer. */
	assert_non_null(strstr(keep(t, file_read("%s/dm-1/io.stat", t->dir)),
			       text(t, "1:0 rbytes=0 wbytes=%d", (int)(32 * MIB))));
}

LIVE_TEST(pages_that_are_written_back_after_their_job_went_idle_are_its_own)
{
	double since;
	json_t *rows;

	make_controlled(t, "pod/job");
	start_collector(t, "-I 200");
	store_in(t, "pod/job", "write /dev/ram1 24");
	usleep(1000000);
	since = wall_seconds() - 0.2;
	run_ok(t, "sync");
	rows = ask_between(t, since, wall_seconds() + 0.4,
			   "-e io-write-bytes,page-faults -G $TREE --depth 2");
	assert_written(row_in(t, rows, "pod/job"), 24);
	assert_int_equal(value_of(row_in(t, rows, "pod/job"), "page-faults"), 0);
}

LIVE_TEST(cache_that_was_read_once_is_not_in_the_working_set)
{
	const char *asked = "-e memory-usage,memory-working-set -M memory_limit_used -G $TREE/app";
	struct run *live;
	json_t *rows[2];
	double now;

	make_controlled(t, "app");
	set_memory_limit(t, "app", 64);
	start_collector(t, "-I 200");
	store_in(t, "app", "hold 6 read /dev/ram1");
	now = wall_seconds();
	rows[0] = ask_between(t, now, now + 0.4, "%s", asked);
	live = run_ok(t, "cgperf stat --format json --duration 100ms %s", asked);
	rows[1] = rows_of(live, live->out);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_near(ok_value(row_in(t, rows[i], "app"), "memory-usage"), 62 * MIB, 2 * MIB);
		/* A block device's pages come with buffer heads. */
		assert_near(ok_value(row_in(t, rows[i], "app"), "memory_limit_used"), 13, 5);
	}
}

static json_t *change_of(struct run *run, const char *name)
{
	json_t *row;
	size_t index;

	json_array_foreach(run->rows ?: rows_of(run, run->out), index, row)
		if (strstr(row_text(row, "name"), name))
			return row;
	fail_run(run, "no row for %s", name);
	return NULL;
}

LIVE_TEST(a_baseline_has_a_new_cgroups_bytes_and_a_frozen_one_is_still_there)
{
	const json_t *written;
	double before, since, until;
	struct run *run;

	make_controlled(t, "frozen.service");
	start_in(t, "frozen.service", "cgload naps - 1000000");
	start_collector(t, "-I 200");
	before = wall_seconds();
	usleep(3000000);
	write_file(t, "1", "%s/frozen.service/cgroup.freeze", t->dir);
	usleep(800000);
	since = wall_seconds() - 0.2; /* a window has the intervals whose middles it holds */
	make_controlled(t, "new.service");
	write_directly(t, "new.service", "/dev/ram1", 8);
	until = wall_seconds() + 0.4;
	ask_between(t, since, until, "--depth 0");
	run = run_ok(t,
		     "cgperf stat --format json --from $SOCKET --since @%.3f --until @%.3f "
		     "--baseline %dms -e cpu-clock,io-write-bytes,memory-usage",
		     since, until, (int)((since - before) * 1000));
	written = event_of(change_of(run, "new.service"), "io-write-bytes");
	assert_string_equal(row_text(change_of(run, "new.service"), "presence"), "new");
	assert_true(!strcmp(row_text(written, "status"), "ok") || number_at(written, "doubt"));
	assert_near(number_at(written, "change"), 8 * MIB, 0);
	assert_string_equal(row_text(change_of(run, "frozen.service"), "presence"), "both");
	assert_true(number_at(event_of(change_of(run, "frozen.service"), "memory-usage"), "value"));
}

/* v1 counts a disk from the time that any cgroup has a limit on it. */
static void have_v1_count(struct live *t, const char *name)
{
	write_file(t, "1:1 99999999999", "%s/blkio.throttle.write_bps_device",
		   controller_dir(t, IO_CONTROLLER, name));
}

LIVE_TEST(a_disk_that_v1_begins_to_count_later_is_picked_up)
{
	const char *asked = "-e io-write-bytes -G $TREE/app";
	double start, since;

	make_controlled(t, "app");
	start_collector(t, "-I 200");
	start = wall_seconds();
	write_directly(t, "app", "/dev/ram1", 4);
	assert_status(
		event_of(row_in(t, ask_between(t, start, wall_seconds() + 0.2, "%s", asked), "app"),
			 "io-write-bytes"),
		"not-counted");
	have_v1_count(t, "app");
	usleep(600000);
	since = wall_seconds();
	write_directly(t, "app", "/dev/ram1", 12);
	assert_written(
		row_in(t, ask_between(t, since - 0.2, wall_seconds() + 0.4, "%s", asked), "app"),
		12);
}

LIVE_TEST(a_removed_childs_bytes_do_not_hide_its_siblings)
{
	struct run *stat;

	make_controlled(t, "pod/first");
	make_controlled(t, "pod/second");
	have_v1_count(t, "pod");
	write_directly(t, "pod/first", "/dev/ram1", 30);
	stat = stat_start(t, "-e io-write-bytes,cs -G $TREE/pod");
	remove_controlled(t, "pod/first");
	write_directly(t, "pod/second", "/dev/ram1", 20);
	assert_written(row_in(t, stat_stop(stat), "pod"), 20);
}

LIVE_TEST(without_psi_pressure_is_not_supported)
{
	struct run *doctor = finish(start(t, "cgperf doctor --format json"), ANY_STATUS), *run;

	assert_check(doctor, "pressure", "warn", "none");
	assert_says(doctor, out, "psi=1");
	run = run_ok(t, "cgperf stat --format json --duration 100ms -e cs,io-pressure --depth 0");
	assert_status(event_of(row_at(rows_of(run, run->out), "/", NULL), "io-pressure"),
		      "not-supported");
	assert_says(run, err, "psi=1");
	run = run_ok(t, "cgperf stat --duration 100ms");
	assert_null(strstr(run->err, "psi=1"));

	run_ok(t, "ip link set lo up");
	start_collector(t, "--listen 127.0.0.1:9579");
	run = run_ok(t, "wget -qO- http://127.0.0.1:9579/metrics");
	assert_says(run, out, "cgperf_event_supported{event=\"cpu-pressure\"} 0");
	assert_says(run, out, "cgperf_event_supported{event=\"throttled-time\"} 1");
}

int main(void)
{
	const struct CMUnitTest v2[] = {
		controlled_test(the_guest_gets_its_disks),
		controlled_test(bytes_count_once_through_any_number_of_layers),
		controlled_test(pages_that_are_written_back_after_their_job_went_idle_are_its_own),
		controlled_test(cache_that_was_read_once_is_not_in_the_working_set),
		controlled_test(a_baseline_has_a_new_cgroups_bytes_and_a_frozen_one_is_still_there),
	};
	/* This guest boots with psi=0. */
	const struct CMUnitTest hybrid[] = {
		controlled_test(the_guest_gets_its_disks),
		controlled_test(a_disk_that_v1_begins_to_count_later_is_picked_up),
		controlled_test(a_removed_childs_bytes_do_not_hide_its_siblings),
		controlled_test(without_psi_pressure_is_not_supported),
	};

	return cgroups_are("hybrid") ? guest_main(hybrid) : guest_main(v2);
}
