/* `cgperf blame` on scenes with CPU limits, with the cpu controller on cgroup v1 or v2. */
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/scene.h"

/* The cpu controller's directory for the subtree, if that is not the subtree's own. */
static char *v1_dir;

static int remove_directory(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info, (void)walk;
	return type == FTW_DP ? rmdir(path) : 0;
}

static int remove_limits(void **state)
{
	int ret = live_teardown(state);

	if (v1_dir)
		ret |= nftw(v1_dir, remove_directory, 8, FTW_DEPTH | FTW_PHYS);
	unsetenv("CPU_STAT");
	free(v1_dir);
	v1_dir = NULL;
	return ret;
}

static void set(struct live *t, const char *dir, const char *file, const char *value)
{
	int fd = open(text(t, "%s/%s", dir, file), O_WRONLY | O_CLOEXEC);

	assert_int_equal(write(fd, value, strlen(value)), strlen(value));
	close(fd);
}

/* Its high weight keeps other work on the machine from holding a task below its limit. */
static void enable_controller(struct live *t)
{
	FILE *mounts = setmntent("/proc/mounts", "re");

	for (struct mntent *entry; !v1_dir && (entry = getmntent(mounts));)
		if (!strcmp(entry->mnt_type, "cgroup") && hasmntopt(entry, "cpu"))
			v1_dir = xasprintf("%s%s", entry->mnt_dir, t->tree);
	endmntent(mounts);
	if (v1_dir) {
		run_ok(t, "mkdir -p %s", v1_dir);
		set(t, v1_dir, "cpu.shares", "16384");
		return;
	}
	/* Only a guest's root is ours to change. */
	if (getenv("GUEST_CGROUPS"))
		set(t, t->mount, "cgroup.subtree_control", "+cpu");
	set(t, t->dir, "cpu.weight", "1600");
}

/* Makes a cgroup under the cpu controller. Returns the end of a task for cgwait that is in it. */
static const char *make_group(struct live *t, const char *name)
{
	const char *dir = v1_dir ?: t->dir;

	make_cgroup(t, "%s", name);
	for (char **part = split(t, name, '/'); *part; part++) {
		if (!v1_dir)
			set(t, dir, "cgroup.subtree_control", "+cpu");
		dir = text(t, "%s/%s", dir, *part);
		mkdir(dir, 0755);
	}
	return v1_dir ? text(t, ",limit=%s", dir) : "";
}

/* Times are microseconds, and a quota of -1 is none. Returns the directory of the limit. */
static const char *set_quota(struct live *t, const char *name, int quota, int period)
{
	const char *dir = text(t, "%s/%s", v1_dir ?: t->dir, name);

	if (!v1_dir) {
		set(t, dir, "cpu.max", quota < 0 ? "max" : text(t, "%d %d", quota, period));
		return dir;
	}
	if (quota >= 0)
		set(t, dir, "cpu.cfs_period_us", text(t, "%d", period));
	set(t, dir, "cpu.cfs_quota_us", text(t, "%d", quota));
	return dir;
}

/* Makes pod/app, and limits one of the two. Returns that one's directory, and sets $LIMIT. */
static const char *limit(struct live *t, const char *name, int percent)
{
	enable_controller(t);
	setenv("LIMIT", make_group(t, "pod/app"), 1);
	return set_quota(t, name, percent * 1000, 100000);
}

/*
 * The kernel's throttled time of these tasks that is nearest to ours. A cgroup can be throttled
 * once more as its last task ends, and that task may or may not wait through it, so the truth is
 * within a range.
 */
static int64_t throttled_ns(struct live *t, const struct truth *tasks, int count, int64_t ours)
{
	const char *key = v1_dir ? "throttled_time" : "throttled_usec";
	const char *line = strstr(keep(t, file_read("%s", getenv("CPU_STAT"))), key);
	int64_t unit = v1_dir ? 1 : 1000, least = 0, most;

	assert_non_null(line);
	for (int i = 0; i < count; i++)
		least += tasks[i].throttled * unit;
	most = strtoll(line + strlen(key), NULL, 10) * unit * count;
	print_message("throttled for %" PRId64 " ns; the kernel has %" PRId64 " to %" PRId64 "\n",
		      ours, least, most);
	assert_true(least > 0);
	return MAX(least, MIN(ours, most));
}

LIVE_TEST(a_parents_limit_is_not_taken_for_the_hog_that_ran_meanwhile)
{
	struct scene scene;
	int64_t ours;
	json_t *row;

	setenv("CPU_STAT", text(t, "%s/cpu.stat", limit(t, "pod", 10)), 1);
	make_cgroups(t, "hog");
	watch(t, &scene, 1500, "in=$DIR/pod/app,cpu=$A$LIMIT in=$DIR/hog,cpu=$A,nice=10");
	row = victim(t, &scene, "pod/app", scene.tasks[0].waited);
	ours = time_of(row, "throttled", "pod");
	assert_share(row, ours, throttled_ns(t, scene.tasks, 1, ours));
	assert_int_equal(time_of(row, "throttled", "pod/app"), 0);
}

/* The quota is spent before most of the tasks have had a turn. */
LIVE_TEST(a_wait_through_several_periods_of_a_limit_is_throttled_in_each)
{
	enum { TASKS = 10 };
	int64_t waited = 0, ours;
	const char *tasks = "";
	struct scene scene;
	json_t *row;

	setenv("CPU_STAT", text(t, "%s/cpu.stat", limit(t, "pod/app", 15)), 1);
	make_cgroups(t, "hog");
	for (int i = 0; i < TASKS; i++)
		tasks = text(t, "%s in=$DIR/pod/app,cpu=$A$LIMIT", tasks);
	watch(t, &scene, 1500, text(t, "%s in=$DIR/hog,cpu=$A,nice=10", tasks));
	for (int i = 0; i < TASKS; i++)
		waited += scene.tasks[i].waited;
	row = victim(t, &scene, "pod/app", waited);
	ours = time_of(row, "throttled", "pod/app");
	assert_share(row, ours, throttled_ns(t, scene.tasks, TASKS, ours));
}

/* The second task wakes now inside a throttling and now outside one. */
LIVE_TEST(a_task_that_wakes_in_a_throttled_cgroup_waits_for_its_limit)
{
	/* It sleeps for the first 0 to 7 ms of each of the 15 throttlings. */
	const int64_t asleep = 15 * (int64_t)3500000;
	struct scene scene;
	int64_t ours;
	json_t *row;

	setenv("CPU_STAT", text(t, "%s/cpu.stat", limit(t, "pod/app", 20)), 1);
	make_cgroups(t, "hog");
	watch(t, &scene, 1500,
	      "in=$DIR/pod/app,cpu=$A$LIMIT in=$DIR/pod/app,cpu=$A,work=100,every=7000$LIMIT "
	      "in=$DIR/hog,cpu=$A,nice=10");
	row = victim(t, &scene, "pod/app", scene.tasks[0].waited + scene.tasks[1].waited);
	ours = time_of(row, "throttled", "pod/app");
	assert_share(row, ours, 2 * throttled_ns(t, scene.tasks, 1, (ours + asleep) / 2) - asleep);
}

LIVE_TEST(each_of_sixty_cgroups_on_one_cpu_waits_for_its_own_limit)
{
	enum { GROUPS = 60 };
	const char *tasks = "";
	struct scene scene;
	struct run *blame;

	enable_controller(t);
	for (int i = 0; i < GROUPS; i++) {
		tasks = text(t, "%s in=$DIR/%d,cpu=$A%s", tasks, i,
			     make_group(t, text(t, "%d", i)));
		set_quota(t, text(t, "%d", i), 1000, 100000);
	}
	setenv("CPU_STAT", "cpu.stat", 1);
	blame = blame_start(t, "");
	play(t, &scene, 1000, tasks);
	scene.rows = stat_stop(blame);
	for (int i = 0; i < GROUPS; i++) {
		json_t *row = row_in(t, scene.rows, text(t, "%d", i));
		int64_t ours = time_of(row, "throttled", text(t, "%d", i));

		setenv("CPU_STAT", text(t, "%s/%d/cpu.stat", v1_dir ?: t->dir, i), 1);
		assert_near(number(row, "wait"), scene.tasks[i].waited,
			    TOTAL_MARGIN * scene.tasks[i].waited);
		assert_share(row, time_of(row, "unknown", NULL), 0);
		assert_share(row, ours, throttled_ns(t, &scene.tasks[i], 1, ours));
	}
}

/* Starts a spinner that may have 1 ms a second, and returns once it has overdrawn that. */
static void starve(struct live *t, const char *name)
{
	const char *group, *dir;

	enable_controller(t);
	group = make_group(t, name);
	start(t, "cgwait 60000 in=$DIR/%s,cpu=%d%s", name, last_cpu(), group);
	while (!*(char *)keep(t, file_read("%s/%s/cgroup.procs", v1_dir ?: t->dir, name)))
		usleep(1000);
	dir = set_quota(t, name, 1000, 1000000);
	while (strstr(keep(t, file_read("%s/cpu.stat", dir)), "nr_throttled 0"))
		usleep(10000);
}

static void assert_throttled_throughout(struct live *t, const json_t *row, const char *limited)
{
	double ns = json_number_value(json_object_get(row, "seconds")) * NS_PER_SEC;

	print_message("%s\n",
		      (char *)keep(t, json_dumps(json_object_get(row, "causes"), JSON_COMPACT)));
	assert_string_equal(row_text(row, "status"), "ok");
	/* It may get a turn, and the first 100 ms of its next wait can go to the next interval. */
	assert_near(number(row, "wait"), ns, 130 * NS_PER_MS);
	assert_share(row, time_of(row, "throttled", limited), number(row, "wait"));
}

/* In a guest, where pids can be chosen, a task runs whose pid is 32,768 higher. */
LIVE_TEST(a_task_that_was_throttled_before_the_start_waits_all_the_time_and_no_more)
{
	struct run *blame;

	starve(t, "slow");
	if (getenv("GUEST_CGROUPS")) {
		long own = atol(keep(t, file_read("%s/slow/cgroup.procs", t->dir)));

		set(t, "/proc/sys/kernel", "pid_max", "100000");
		set(t, "/proc/sys/kernel", "ns_last_pid", text(t, "%ld", own + 32768 - 2));
		start(t, "cgwait 60000 work=100,every=5000 work=100,every=5000");
	}
	blame = run_ok(t, "cgperf blame --format json -G $TREE/slow -I 300 --interval-count 4");
	set_quota(t, "slow", -1, 0);
	assert_int_equal(json_array_size(rows_of(blame, blame->out)), 4);
	for (size_t i = 0; i < 4; i++)
		assert_throttled_throughout(t, json_array_get(blame->rows, i), "slow");
}

LIVE_TEST(a_limit_twenty_levels_up_is_the_cause_until_it_is_removed)
{
	const char *name = "top";
	struct scene scene;
	struct run *blame;
	int64_t ours;
	json_t *row;

	for (int i = 0; i < 20; i++)
		name = text(t, "%s/%d", name, i);
	enable_controller(t);
	setenv("LIMIT", make_group(t, name), 1);
	setenv("CPU_STAT", text(t, "%s/cpu.stat", set_quota(t, "top", 20000, 1000000)), 1);
	blame = blame_start(t, "");
	start(t, "sh -c 'sleep 0.5; echo %s >%s/top/%s'", v1_dir ? "-1" : "max", v1_dir ?: t->dir,
	      v1_dir ? "cpu.cfs_quota_us" : "cpu.max");
	play(t, &scene, 600, text(t, "in=$DIR/%s,cpu=$A$LIMIT", name));
	scene.rows = stat_stop(blame);
	row = victim(t, &scene, "top", scene.tasks[0].waited);
	ours = time_of(row, "throttled", "top");
	assert_share(row, ours, throttled_ns(t, scene.tasks, 1, ours));
}

#define limit_test(name) cmocka_unit_test_setup_teardown(name, live_setup, remove_limits)

int main(void)
{
	const struct CMUnitTest tests[] = {
		limit_test(a_parents_limit_is_not_taken_for_the_hog_that_ran_meanwhile),
		limit_test(a_task_that_wakes_in_a_throttled_cgroup_waits_for_its_limit),
		limit_test(a_wait_through_several_periods_of_a_limit_is_throttled_in_each),
		limit_test(each_of_sixty_cgroups_on_one_cpu_waits_for_its_own_limit),
		limit_test(
			a_task_that_was_throttled_before_the_start_waits_all_the_time_and_no_more),
		limit_test(a_limit_twenty_levels_up_is_the_cause_until_it_is_removed),
	};

	return live_main(tests);
}
