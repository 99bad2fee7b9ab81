/* Memory and limits, of workloads that hold known amounts, counted live and by a collector. */
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/controllers.h"

/* What a process needs besides what it is told to hold, and what the kernel charges ahead. */
#define SLACK (5 * MIB)

static void end(struct run *run)
{
	kill(-run->pid, SIGKILL);
	finish(run, ANY_STATUS);
}

static double kernels_usage(struct live *t, const char *name)
{
	return strtod(keep(t, file_read("%s/%s", controller_dir(t, MEMORY_CONTROLLER, name),
					is_on_v1(t, MEMORY_CONTROLLER) ? "memory.usage_in_bytes"
								       : "memory.current")),
		      NULL);
}

LIVE_TEST(sleepers_keep_their_memory_even_once_they_are_gone)
{
	const char *small = "a.slice/web.service", *large = "b.slice/web.service";
	struct run *holder;
	double since, until;
	json_t *row;

	make_controlled(t, small);
	make_controlled(t, large);
	store_in(t, small, "hold 20");
	holder = store_in(t, large, "hold 100");
	start_collector(t, "-I 200");
	since = wall_seconds();
	until = since + 0.5;
	row = row_in(t, ask_between(t, since, until, "-e memory-usage -G $TREE/%s", large), large);
	assert_near(ok_value(row, "memory-usage"), 100 * MIB + SLACK / 2.0, SLACK / 2.0);
	assert_near(ok_value(row, "memory-usage"), kernels_usage(t, large), MIB);

	usleep(300000);
	end(holder);
	remove_controlled(t, large);
	ask_between(t, since, wall_seconds(), "--depth 0");
	row = json_array_get(ask_between(t, since, until,
					 "-e memory-usage,memory-working-set --group-by unit "
					 "-G \"$TREE/*/web.service\""),
			     0);
	assert_near(ok_value(row, "memory-usage"), 120 * MIB + SLACK, SLACK);
	assert_near(ok_value(row, "memory-working-set"), 120 * MIB + SLACK, SLACK);
}

LIVE_TEST(a_spike_between_two_readings_is_the_peak)
{
	struct run *stat;
	json_t *row;

	make_controlled(t, "app");
	stat = stat_start(t, "-e memory-usage,memory-peak -G $TREE/app");
	store_in(t, "app", "hold 50 free");
	row = row_in(t, stat_stop(stat), "app");
	assert_near(ok_value(row, "memory-peak"), 50 * MIB + SLACK / 2.0, SLACK / 2.0);
	assert_true(ok_value(row, "memory-usage") < SLACK);
}

/* An emulated CPU gets only a part of the time, so a guest's quotas are lower. */
static int quota_us(double cpus)
{
	return (int)(cpus * (slowdown() > 1 ? 25000 : 100000));
}

/* Use can exceed the quota: a task is throttled only after a stall of the host has been charged. */
static double limit_used(const json_t *row)
{
	double used = ok_value(row, "cpu_limit_used");

	assert_near(used, 100 * ok_value(row, "cpu-clock") / ok_value(row, "cpu-allowance"), 0.01);
	return used;
}

LIVE_TEST(a_quota_that_changes_within_the_window_is_used_in_full)
{
	struct run *stat;
	json_t *row;

	make_controlled(t, "app");
	/* Both are low enough for a spinner that has to share its CPU. */
	set_quota(t, "app", quota_us(0.1), 100000);
	start_in(t, "app", "cgload on %d spin - 100000", last_cpu());
	stat = stat_start(t, "-M cpu_limit_used -e cpu-allowance,cpu-clock -G $TREE/app");
	usleep(1200000);
	set_quota(t, "app", quota_us(0.4), 100000);
	usleep(1200000);
	row = row_in(t, stat_stop(stat), "app");
	/* Each end of the window, and the change, can fall anywhere in a period. */
	assert_true(limit_used(row) > 80);
	assert_near(ok_value(row, "cpu-allowance"),
		    1e4 * quota_us(0.25) * number_at(row, "seconds"), 1e4 * quota_us(0.25) * 0.5);
}

/* When each thing happened, in wall seconds. */
struct crowd_times {
	double start, raised, job_start, job_end, spike_start, spike_end, end;
	double job_throttled_ns;
};

static double said_at(const struct run *run, const char *word)
{
	return strtod(strstr(run->out, word) + strlen(word), NULL);
}

static void start_crowd(struct live *t)
{
	enum { CROWD = 150 };
	const char *dirs = "";
	struct run *crowd;

	for (int i = 0; i < CROWD; i++)
		dirs = text(t, "%s %s", dirs, make_cgroup(t, "crowd/%d", i));
	crowd = start(t, "cgload tick 400 %s", dirs);
	await_text(crowd, &crowd->out, "ready");
}

static struct crowd_times stage_crowd(struct live *t)
{
	struct crowd_times times = { .start = wall_seconds() };
	struct run *job, *spike;

	usleep(1100000);
	set_quota(t, "raised", quota_us(0.3), 100000);
	times.raised = wall_seconds();
	make_controlled(t, "jobs/job");
	set_quota(t, "jobs/job", 5000, 100000);
	times.job_start = wall_seconds();
	job = start_in(t, "jobs/job", "cgload on %d spin - 100000", first_cpu());
	spike = store_in(t, "spike", "say up hold 40 sleep 1100 free say down");
	times.spike_start = said_at(spike, "up");
	times.spike_end = said_at(spike, "down");
	usleep(600000);
	end(job);
	times.job_end = wall_seconds();
	times.job_throttled_ns = kernels_throttled_ns(t, "jobs/job");
	remove_controlled(t, "jobs/job");
	times.end = wall_seconds() + 1.3;
	return times;
}

/* A row is stamped before its controllers are read, and the host can stall a guest in between. */
static bool overlaps(const json_t *row, double from, double to)
{
	return end_of_row(row) > from - 0.2 &&
	       end_of_row(row) - number_at(row, "seconds") < to + 0.02;
}

static bool lies_within(const json_t *row, double from, double to)
{
	return end_of_row(row) < to && end_of_row(row) - number_at(row, "seconds") > from;
}

static void check_throttling(const json_t *row, const struct crowd_times *times)
{
	const json_t *throttled = figure_of(row, "throttled");

	if (!overlaps(row, times->job_start, times->job_end + 0.2))
		assert_true(ok_value(row, "throttled") == 0);
	else if (lies_within(row, times->job_start + 0.2, times->job_end - 0.2))
		assert_near(number_at(throttled, "value"), 90, 20 + number_at(throttled, "doubt"));
}

static void check_second(struct live *t, const json_t *row, const struct crowd_times *times)
{
	const char *name = row_text(row, "cgroup") + strlen(t->tree);

	if (!strcmp(name, "/jobs"))
		check_throttling(row, times);
	if (!strcmp(name, "/spike") && !overlaps(row, times->spike_start, times->spike_end + 0.1))
		assert_true(ok_value(row, "memory-peak") < SLACK);
	if (strcmp(name, "/raised") != 0)
		return;
	if (!overlaps(row, times->raised, times->raised)) {
		double allowed = 1e4 * quota_us(end_of_row(row) < times->raised ? 0.1 : 0.3) *
				 number_at(row, "seconds");

		assert_near(ok_value(row, "cpu-allowance"), allowed, allowed / 50);
		limit_used(row);
	}
	if (end_of_row(row) > times->raised + 0.02)
		assert_near(ok_value(row, "cpu-limit"), quota_us(0.3) / 1e5, 0.001);
}

LIVE_TEST(in_a_crowd_each_thing_is_in_the_interval_in_which_it_happened)
{
	const char *asked = "-e throttled-time,memory-peak,cpu-limit,cpu-allowance,cpu-clock "
			    "-M throttled,cpu_limit_used "
			    "-G $TREE/raised -G $TREE/jobs -G $TREE/spike";
	struct crowd_times times;
	json_t *rows, *row;
	size_t index;

	start_crowd(t);
	make_controlled(t, "raised");
	make_controlled(t, "jobs");
	make_controlled(t, "spike");
	set_quota(t, "raised", quota_us(0.1), 100000);
	start_in(t, "raised", "cgload on %d spin - 100000", last_cpu());
	start_collector(t, "-I 500");
	times = stage_crowd(t);

	rows = ask_between(t, times.start, times.end, "-I 500 %s", asked);
	assert_true(json_array_size(rows) >= 3 * 7);
	json_array_foreach(rows, index, row)
		check_second(t, row, &times);
	rows = ask_between(t, times.start, times.end, "%s", asked);
	assert_true(times.job_throttled_ns > NS_PER_SEC);
	assert_near(value_of(row_in(t, rows, "jobs"), "throttled-time"), times.job_throttled_ns,
		    200 * NS_PER_MS);
	assert_near(ok_value(row_in(t, rows, "spike"), "memory-peak"), 40 * MIB + SLACK / 2.0,
		    SLACK / 2.0);
}

LIVE_TEST(a_job_that_lives_between_two_readings_has_its_throttling_and_its_peak)
{
	struct run *stat;
	double throttled;
	json_t *rows;

	make_controlled(t, "");
	stat = stat_start(t, "-e throttled-time,memory-peak -G $TREE --depth 1");
	kill(stat->pid, SIGSTOP);
	make_controlled(t, "job");
	finish(start_in(t, "job", "cgstore hold 30 exit"), 0);
	set_quota(t, "job", 5000, 100000);
	finish(start_in(t, "job", "cgload on %d spin - 25", last_cpu()), 0);
	throttled = kernels_throttled_ns(t, "job");
	remove_controlled(t, "job");
	kill(stat->pid, SIGCONT);
	rows = stat_stop(stat);
	assert_true(throttled > 100 * NS_PER_MS);
	assert_near(value_of(row_in(t, rows, ""), "throttled-time"), throttled, 200 * NS_PER_MS);
	assert_true(value_of(row_in(t, rows, "job"), "throttled-time") >= throttled);
	assert_near(ok_value(row_in(t, rows, "job"), "memory-peak"), 30 * MIB + SLACK / 2.0,
		    SLACK / 2.0);
}

/* Returns the directory that has the cgroup's cpuset. */
static const char *make_cpuset(struct live *t, const char *name)
{
	const char *v1 = "/sys/fs/cgroup/cpuset", *dir = text(t, "%s%s", v1, t->tree);

	make_cgroup(t, "%s", name);
	if (access(v1, F_OK)) {
		if (getenv("GUEST_CGROUPS"))
			run_ok(t, "sh -c 'echo +cpuset >%s/cgroup.subtree_control'", t->mount);
		return t->dir;
	}
	run_ok(t, "sh -c 'mkdir %s && cat %s/cpuset.cpus >%s/cpuset.cpus'", dir, v1, dir);
	return dir;
}

LIVE_TEST(a_cpuset_and_a_freeze_show_below_their_cgroup_while_they_last)
{
	const char *dir = make_cpuset(t, "app");
	struct run *stat = stat_start(t, "-e cpuset-cpus,frozen -G $TREE/app");
	json_t *rows[2];

	run_ok(t, "sh -c 'echo %d >%s/cpuset.cpus; echo 1 >$DIR/cgroup.freeze'", last_cpu(), dir);
	rows[0] = stat_stop(stat);
	stat = stat_start(t, "-e cpuset-cpus,frozen -G $TREE/app");
	run_ok(t, "sh -c 'echo 0 >$DIR/cgroup.freeze; %s'",
	       dir == t->dir ? "echo >$DIR/cpuset.cpus" : text(t, "rmdir %s", dir));
	rows[1] = stat_stop(stat);
	assert_int_equal(value_of(row_in(t, rows[0], "app"), "cpuset-cpus"), 1);
	assert_int_equal(value_of(row_in(t, rows[0], "app"), "frozen"), 1);
	assert_string_equal(row_text(event_of(row_in(t, rows[1], "app"), "cpuset-cpus"), "status"),
			    "not-counted");
	assert_int_equal(value_of(row_in(t, rows[1], "app"), "frozen"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		controlled_test(a_cpuset_and_a_freeze_show_below_their_cgroup_while_they_last),
		controlled_test(sleepers_keep_their_memory_even_once_they_are_gone),
		controlled_test(a_spike_between_two_readings_is_the_peak),
		controlled_test(a_quota_that_changes_within_the_window_is_used_in_full),
		controlled_test(in_a_crowd_each_thing_is_in_the_interval_in_which_it_happened),
		controlled_test(
			a_job_that_lives_between_two_readings_has_its_throttling_and_its_peak),
	};

	return live_main(tests);
}
