/* What differs with the kernel and with how cgroups are mounted. */
#include <linux/bpf.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/guest.h"

enum { PAGES = 500 };

LIVE_TEST(doctor_describes_the_guest)
{
	struct run *doctor = run_ok(t, "cgperf doctor --format json");

	assert_check(doctor, "kernel", "ok", keep(t, file_read("/proc/sys/kernel/osrelease")));
	assert_check(doctor, "cgroups", "ok", getenv("GUEST_CGROUPS"));
	assert_check(doctor, "lockdown", "ok", "none");
	assert_check(doctor, "pmu", "warn", "none");
	assert_status(check_of(doctor, "read-path"), "ok");
	assert_check(doctor, "scaling", "ok", lacks_read_value() ? "group-clock" : "helper");
	assert_string_equal(doctor->err, ""); /* no verifier log without -v */
}

LIVE_TEST(with_no_pmu_and_no_controller_software_events_count)
{
	struct run *stat = stat_start(t, "-e cycles,faults");
	const char *warning;
	json_t *row;

	if (!t->v1)
		assert_string_equal(keep(t, file_read("%s/cgroup.subtree_control", t->mount)), "");
	run_ok(t, "cgload faults %s %d", make_cgroup(t, "a"), PAGES);
	row = row_in(t, stat_stop(stat), "a");
	assert_faults(value_of(row, "faults"), PAGES, 1);
	assert_status(event_of(row, "cycles"), "not-supported");
	warning = strstr(stat->err, "warning:");
	assert_true(warning && strstr(warning, "cycles") && !strstr(warning + 1, "warning:"));
}

/* A program that the kernel refuses has a slower twin, which would hide the fault. */
LIVE_TEST(only_a_kernel_without_plain_loads_refuses_a_program)
{
	bool has_them = strstr(keep(t, file_read("/proc/kallsyms")), " bpf_rdonly_cast\n");
	struct run *stat =
		run_ok(t, "cgperf stat -v -e cs,lost-time,throttled-time --duration 1ms");

	assert_int_equal(!strstr(stat->err, "failed to load object 'count_bpf'"), has_them);
	assert_int_equal(!strstr(stat->err, "failed to load object 'controllers_bpf'"), has_them);
}

static int count_bpf_objects(void)
{
	static const int kinds[] = { BPF_PROG_GET_NEXT_ID, BPF_MAP_GET_NEXT_ID,
				     BPF_LINK_GET_NEXT_ID };
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		for (union bpf_attr attr = { 0 }; syscall(SYS_bpf, kinds[i], &attr, 12) == 0;
		     count++)
			attr.start_id = attr.next_id;
	return count;
}

/* Nothing else in a guest uses BPF, and the kernel frees objects a little after their last use. */
LIVE_TEST(kill_9_leaves_nothing_behind)
{
	const char *pins = run_ok(t, "find /sys/fs/bpf")->out;
	struct run *stat = stat_start(t, "%s", "");

	assert_true(count_bpf_objects() > 0);
	kill(stat->pid, SIGKILL);
	finish(stat, 128 + SIGKILL);
	for (int tries = 0; count_bpf_objects() && tries < 1000; tries++)
		usleep(20000);
	assert_int_equal(count_bpf_objects(), 0);
	assert_string_equal(run_ok(t, "find /sys/fs/bpf")->out, pins);
}

/* As a container runtime would: the test's subtree becomes the root, and all that is mounted. */
static void enter_cgroup_namespace(void *context)
{
	struct live *t = context;

	write_file(t, "0", "%s/cgroup.procs", t->dir);
	if (unshare(CLONE_NEWCGROUP | CLONE_NEWNS) || umount2("/sys/fs/cgroup", MNT_DETACH) ||
	    mount("cgroup", "/sys/fs/cgroup", t->v1 ? "cgroup" : "cgroup2", 0,
		  t->v1 ? "perf_event" : NULL))
		_exit(126);
}

LIVE_TEST(a_cgroup_namespace_shows_its_own_tree)
{
	const char *old = make_cgroup(t, "old");
	struct run *stat =
		start_with(t, enter_cgroup_namespace, t, "cgperf stat -v --format json -e faults");
	json_t *rows;

	await_text(stat, &stat->err, "cgperf: counting");
	run_ok(t, "cgload faults %s %d", old, PAGES);
	run_ok(t, "cgload faults %s %d", make_cgroup(t, "new/deep"), 2 * PAGES);
	run_ok(t, "cgload faults - %d", 10 * PAGES);
	rows = stat_stop(stat);
	assert_faults(value_of(row_at(rows, "/old", NULL), "faults"), PAGES, 1);
	assert_faults(value_of(row_at(rows, "/new/deep", NULL), "faults"), 2 * PAGES, 1);
	assert_in_range(value_of(row_at(rows, "/", NULL), "faults"), 3 * PAGES, 10 * PAGES);
	assert_true(value_of(row_at(rows, "[lost]", NULL), "faults") >= 10 * PAGES);
}

static void write_quota(struct live *t, const char *dir)
{
	write_file(t, "10000", "%s/%s", dir, cgroups_are("v2") ? "cpu.max" : "cpu.cfs_quota_us");
}

/* Gives the test's subtree a tenth of a CPU, and returns its directory under that controller. */
static const char *limit_cpu(struct live *t)
{
	const char *dir = text(t, "/sys/fs/cgroup/cpu,cpuacct%s", t->tree);

	if (cgroups_are("v2")) {
		write_file(t, "+cpu", "%s/cgroup.subtree_control", t->mount);
		dir = t->dir;
	} else {
		assert_int_equal(mkdir(dir, 0755), 0);
	}
	write_quota(t, dir);
	return dir;
}

static int64_t figure_after(const char *figures, const char *key)
{
	const char *at = strstr(figures, key);

	assert_non_null(at);
	return at ? strtoll(at + strlen(key), NULL, 10) : 0;
}

LIVE_TEST(throttling_is_what_the_cpu_controller_says)
{
	const char *limited = limit_cpu(t), *figures;
	struct run *stat = stat_start(t, "-e throttled-time,throttled-periods,cpu-clock");
	json_t *row;

	run_ok(t, "sh -c 'echo 0 >%s/cgroup.procs && cgload spin $DIR 40'", limited);
	/* A throttle is booked when it ends. Writing the quota ends one for an old debt. */
	usleep(300000);
	write_quota(t, limited);
	row = row_in(t, stat_stop(stat), "");
	figures = keep(t, file_read("%s/cpu.stat", limited));
	assert_true(value_of(row, "throttled-periods") > 0);
	assert_int_equal(value_of(row, "throttled-periods"), figure_after(figures, "nr_throttled"));
	if (cgroups_are("v2")) /* its file has whole microseconds */
		assert_int_equal((int64_t)value_of(row, "throttled-time") / 1000,
				 figure_after(figures, "throttled_usec"));
	else
		assert_int_equal(value_of(row, "throttled-time"),
				 figure_after(figures, "throttled_time"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(doctor_describes_the_guest),
		live_test(with_no_pmu_and_no_controller_software_events_count),
		live_test(only_a_kernel_without_plain_loads_refuses_a_program),
		live_test(kill_9_leaves_nothing_behind),
		live_test(a_cgroup_namespace_shows_its_own_tree),
		live_test(throttling_is_what_the_cpu_controller_says),
	};

	return guest_main(tests);
}
