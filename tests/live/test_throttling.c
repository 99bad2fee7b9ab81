/* Throttling and pressure against the kernel's own totals, with the cpu controller on v1 or v2. */
#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/controllers.h"

/* Makes the cgroups, and gives one of them a limit. */
static void limit(struct live *t, const char *name, int quota_us, int period_us)
{
	make_controlled(t, "pod/app/inner");
	make_controlled(t, "pod/sidecar");
	set_quota(t, name, quota_us, period_us);
}

/* It is pinned from birth: before Linux 6.6, a CPU that it left in debt would count as throttled.
 */
static struct run *spin(struct live *t, int ms)
{
	cpu_set_t all, one;
	struct run *run;

	CPU_ZERO(&one);
	CPU_SET(last_cpu(), &one);
	assert_return_code(sched_getaffinity(0, sizeof(all), &all), errno);
	assert_return_code(sched_setaffinity(0, sizeof(one), &one), errno);
	run = start_in(t, "pod/app/inner", "cgload spin - %d", ms);
	assert_return_code(sched_setaffinity(0, sizeof(all), &all), errno);
	return run;
}

static void check_limit_at(struct live *t, const char *name)
{
	static const char *const throttled[] = { "", "pod", "pod/app", "pod/app/inner" };
	struct run *stat;
	double total;
	json_t *rows;

	limit(t, name, 5000, 100000);
	stat = stat_start(
		t, "-e throttled-time,cpu-limit,cpu-clock -G $TREE -G $TREE/pod/sidecar --depth 3");
	finish(spin(t, 40), 0);
	/* A throttle is added to the total when it ends. Writing a quota ends one for an old debt.
	 */
	usleep(300000);
	set_quota(t, name, 5000, 100000);
	rows = stat_stop(stat);
	total = kernels_throttled_ns(t, name);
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
	check_limit_at(t, "pod");
}

LIVE_TEST(a_container_and_its_pod_show_the_throttling_by_a_limit_inside)
{
	check_limit_at(t, "pod/app/inner");
}

/* It was throttled before cgperf started, and hardly runs afterwards. */
LIVE_TEST(a_starved_cgroup_has_a_row_and_a_true_figure_in_every_interval)
{
	enum { INTERVALS = 12 };
	const char *inner = text(t, "%s/pod/app/inner", t->tree);
	double error = 0, seconds = 0;
	struct run *stat;
	json_t *row;
	size_t index;

	limit(t, "pod", 1000, 1000000);
	spin(t, 100000);
	while (!strstr(keep(t, file_read("%s/pod/cgroup.events", t->dir)), "populated 1"))
		usleep(10000);
	stat = run_ok(t, "cgperf stat --format json -I %d --interval-count %d",
		      slowdown() > 1 ? 400 : 200, INTERVALS);
	set_quota(t, "pod", 0, 1000000);
	assert_int_equal(count_rows(rows_of(stat, stat->out), inner), INTERVALS);
	json_array_foreach(stat->rows, index, row) {
		const json_t *throttled = figure_of(row, "throttled");
		double span = number_at(row, "seconds"), waiting, found;

		if (strcmp(row_text(row, "cgroup"), inner) != 0)
			continue;
		/* An emulated CPU can stop with the task on it, which is then not waiting. */
		waiting = 100 - 100 * (double)value_of(row, "cpu-clock") / NS_PER_SEC / span;
		found = number_at(figure_of(row, "cpu_pressure"), "value");
		/* On a busy host the files are read late, which moves time between intervals. */
		assert_near(found, waiting, 50);
		assert_near(number_at(throttled, "value"), waiting,
			    number_at(throttled, "doubt") + 25);
		error += (found - waiting) * span;
		seconds += span;
	}
	assert_near(error / seconds, 0, 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		controlled_test(a_container_shows_the_throttling_by_its_pods_limit),
		controlled_test(a_container_and_its_pod_show_the_throttling_by_a_limit_inside),
		controlled_test(a_starved_cgroup_has_a_row_and_a_true_figure_in_every_interval),
	};
	const char *guest = getenv("GUEST_CGROUPS");

	live_prepare();
	/* Pressure is a file of cgroup v2. */
	return _cmocka_run_group_tests(
		"tests", tests, ARRAY_SIZE(tests) - (guest && !strcmp(guest, "v1")), NULL, NULL);
}
