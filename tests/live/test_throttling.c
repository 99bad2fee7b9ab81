/* Throttling and pressure against the kernel's own totals, with the cpu controller on v1 or v2. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/rows.h"

static const char *const names[] = { "", "/pod", "/pod/app", "/pod/app/inner", "/pod/sidecar" };

static void write_file(struct live *t, const char *value, const char *dir, const char *name)
{
	int fd = open(text(t, "%s/%s", dir, name), O_WRONLY | O_CLOEXEC);

	assert_int_equal(write(fd, value, strlen(value)), strlen(value));
	close(fd);
}

/* Where the cpu controller has the test's subtree, or NULL if that is the subtree itself. */
static const char *v1_dir(struct live *t)
{
	static const char *const mounts[] = { "/sys/fs/cgroup/cpu", "/sys/fs/cgroup/cpu,cpuacct" };

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++)
		if (!access(text(t, "%s/cpu.shares", mounts[i]), F_OK))
			return text(t, "%s%s", mounts[i], t->tree);
	return NULL;
}

static int remove_directory(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info, (void)walk;
	return type == FTW_DP ? rmdir(path) : 0;
}

static int tear_down(void **state)
{
	char *dir = *state && v1_dir(*state) ? xstrdup(v1_dir(*state)) : NULL;
	int ret = live_teardown(state);

	if (dir && !access(dir, F_OK))
		ret |= nftw(dir, remove_directory, 8, FTW_DEPTH | FTW_PHYS);
	free(dir);
	return ret;
}

/* Makes the cgroups, and gives one of them a limit. Returns its directory under the controller. */
static const char *limit(struct live *t, const char *name, int quota_us, int period_us)
{
	const char *dir = text(t, "%s%s", v1_dir(t) ?: t->dir, name);

	/* Only a guest's root is ours to change. */
	if (!v1_dir(t) && getenv("GUEST_CGROUPS"))
		write_file(t, "+cpu", t->mount, "cgroup.subtree_control");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		mkdir(text(t, "%s%s", t->dir, names[i]), 0755);
		if (v1_dir(t))
			mkdir(text(t, "%s%s", v1_dir(t), names[i]), 0755);
		else if (i < 3)
			write_file(t, "+cpu", text(t, "%s%s", t->dir, names[i]),
				   "cgroup.subtree_control");
	}
	if (v1_dir(t)) {
		write_file(t, text(t, "%d", period_us), dir, "cpu.cfs_period_us");
		write_file(t, text(t, "%d", quota_us), dir, "cpu.cfs_quota_us");
	} else {
		write_file(t, text(t, "%d %d", quota_us, period_us), dir, "cpu.max");
	}
	return dir;
}

static struct run *spin(struct live *t, int ms)
{
	return start(t,
		     "sh -c 'echo 0 >%s/pod/app/inner/cgroup.procs && exec cgload on %d spin "
		     "$DIR/pod/app/inner %d'",
		     v1_dir(t) ?: t->dir, last_cpu(), ms);
}

static double kernels_total(struct live *t, const char *dir)
{
	const char *key = v1_dir(t) ? "throttled_time " : "throttled_usec ";
	const char *at = strstr(keep(t, file_read("%s/cpu.stat", dir)), key);

	assert_non_null(at);
	return at ? strtod(at + strlen(key), NULL) * (v1_dir(t) ? 1 : 1000) : 0;
}

static json_t *metric_of(const json_t *row, const char *name)
{
	return json_object_get(json_object_get(row, "metrics"), name);
}

static double number_at(const json_t *figure, const char *key)
{
	return json_number_value(json_object_get(figure, key));
}

static void check_limit_at(struct live *t, const char *name)
{
	static const char *const throttled[] = { "", "pod", "pod/app", "pod/app/inner" };
	const char *dir = limit(t, name, 5000, 100000);
	struct run *stat = stat_start(
		t, "-e throttled-time,cpu-limit,cpu-clock -G $TREE -G $TREE/pod/sidecar --depth 3");
	double total;
	json_t *rows;

	finish(spin(t, 40), 0);
	usleep(300000); /* a throttle is added to the total when it ends */
	rows = stat_stop(stat);
	total = kernels_total(t, dir);
	assert_true(total > 100 * NS_PER_MS);
	for (size_t i = 0; i < ARRAY_SIZE(throttled); i++)
		assert_near(value_of(row_in(t, rows, throttled[i]), "throttled-time"), total,
			    total / 20);
	assert_int_equal(value_of(row_in(t, rows, "pod/sidecar"), "throttled-time"), 0);
	assert_near(number_at(event_of(row_in(t, rows, "pod/app/inner"), "cpu-limit"), "value"),
		    0.05, 1e-9);
}

LIVE_TEST(a_container_shows_the_throttling_by_its_pods_limit)
{
	check_limit_at(t, "/pod");
}

LIVE_TEST(a_container_and_its_pod_show_the_throttling_by_a_limit_inside)
{
	check_limit_at(t, "/pod/app/inner");
}

/* It was throttled before cgperf started, and hardly runs afterwards. */
LIVE_TEST(a_starved_cgroup_has_a_row_and_a_true_figure_in_every_interval)
{
	enum { INTERVALS = 12 };
	const char *inner = text(t, "%s/pod/app/inner", t->tree),
		   *dir = limit(t, "/pod", 1000, 1000000);
	double error = 0, seconds = 0;
	struct run *stat;
	json_t *row;
	size_t index;

	spin(t, 100000);
	while (!strstr(keep(t, file_read("%s/pod/cgroup.events", t->dir)), "populated 1"))
		usleep(10000);
	stat = run_ok(t, "cgperf stat --format json -I %d --interval-count %d",
		      slowdown() > 1 ? 400 : 200, INTERVALS);
	write_file(t, v1_dir(t) ? "-1" : "max", dir, v1_dir(t) ? "cpu.cfs_quota_us" : "cpu.max");
	assert_int_equal(count_rows(rows_of(stat, stat->out), inner), INTERVALS);
	json_array_foreach(stat->rows, index, row) {
		const json_t *throttled = metric_of(row, "throttled");
		double span = number_at(row, "seconds"), waiting, found;

		if (strcmp(row_text(row, "cgroup"), inner) != 0)
			continue;
		/* An emulated CPU can stop with the task on it, which is then not waiting. */
		waiting = 100 - 100 * (double)value_of(row, "cpu-clock") / NS_PER_SEC / span;
		found = number_at(metric_of(row, "cpu_pressure"), "value");
		/* On a busy host the files are read late, which moves time between intervals. */
		assert_near(found, waiting, 50);
		/* A first throttle that begins in an interval is not known until the next. */
		if (seconds > 0 || waiting == 100)
			assert_near(number_at(throttled, "value"), waiting,
				    number_at(throttled, "doubt") + 50);
		error += (found - waiting) * span;
		seconds += span;
	}
	assert_near(error / seconds, 0, 5);
}

#define throttling_test(name) cmocka_unit_test_setup_teardown(name, live_setup, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		throttling_test(a_container_shows_the_throttling_by_its_pods_limit),
		throttling_test(a_container_and_its_pod_show_the_throttling_by_a_limit_inside),
		throttling_test(a_starved_cgroup_has_a_row_and_a_true_figure_in_every_interval),
	};
	const char *guest = getenv("GUEST_CGROUPS");

	live_prepare();
	/* Pressure is a file of cgroup v2. */
	return _cmocka_run_group_tests(
		"tests", tests, ARRAY_SIZE(tests) - (guest && !strcmp(guest, "v1")), NULL, NULL);
}
