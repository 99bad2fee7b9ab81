/* Intervals, and the ways in which a run ends. */
#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "live/rows.h"

static double time_of(const json_t *row)
{
	return json_number_value(json_object_get(row, "time"));
}

/*
 * We hold cgperf up until half way between two ticks. One that waits an interval after each report
 * would stay that far off the grid. A loaded machine can make any tick late, so it is enough that
 * the best of the later ones is on time.
 */
LIVE_TEST(ticks_stay_on_the_grid_with_ten_thousand_cgroups)
{
	const double interval = 0.3;
	double best = interval, last = 0;
	struct run *stat;
	json_t *rows;

	make_leaves(t, 0, 10000);
	stat = stat_start(t, "-e cs -I 300 --interval-count 6 -G \"$TREE/*/*\" --limit 1");
	setpriority(PRIO_PROCESS, stat->pid, -20);
	await_text(stat, &stat->out, "\n");
	kill(stat->pid, SIGSTOP);
	usleep(1.4 * interval * 1e6);
	kill(stat->pid, SIGCONT);
	finish(stat, 0);
	rows = rows_of(stat, stat->out);

	assert_int_equal(json_array_size(rows), 6);
	for (size_t i = 0; i < 6; i++) {
		double time = time_of(json_array_get(rows, i));

		print_message("tick at %.4f\n", time);
		assert_true(time > last && time >= (i + 1) * interval - 0.001);
		last = time;
		if (i >= 3)
			best = fmin(best, fmod(time + 0.001, interval));
	}
	assert_near(best, 0, interval / 10);
}

LIVE_TEST(intervals_add_up_and_hold_no_more_time_than_has_passed)
{
	struct run *stat = stat_start(t, "-e page-faults,cpu-clock -I 20 -G $TREE");
	int64_t faults = 0, ns = 0, faults_doubt = 0, ns_doubt = 0;
	json_t *rows, *row;
	double last = 0;
	size_t i;

	run_ok(t, "cgload faults $DIR 50000");
	run_ok(t, "nice -n -20 cgload on %d spin $DIR 400", last_cpu());
	rows = stat_stop(stat);

	json_array_foreach(rows, i, row) {
		/* A task that never switches must not turn up all at once, when it ends. */
		assert_true(value_of(row, "cpu-clock") < (time_of(row) - last + 0.1) * NS_PER_SEC);
		faults += value_of(row, "page-faults");
		ns += value_of(row, "cpu-clock");
		faults_doubt += doubt_of(row, "page-faults");
		ns_doubt += doubt_of(row, "cpu-clock");
		last = time_of(row);
	}
	assert_near(faults, 50000 + OWN_FAULTS, OWN_FAULTS + faults_doubt);
	assert_in_range(ns + ns_doubt, 399 * NS_PER_MS, last * NS_PER_SEC + 2 * ns_doubt);
}

LIVE_TEST(duration_and_timeout_end_the_run)
{
	static const char *const options[] = { "--duration 0.1s", "--timeout 100" };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		struct run *stat = run_ok(t, "cgperf stat --format json -G $TREE %s", options[i]);

		assert_true(time_of(row_in(t, rows_of(stat, stat->out), "")) >= 0.1);
	}
}

LIVE_TEST(sigint_and_sigterm_print_the_totals)
{
	static const int signals[] = { SIGINT, SIGTERM };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct run *stat = stat_start(t, "-e page-faults -G $TREE");

		run_ok(t, "cgload faults $DIR 10000");
		kill(stat->pid, signals[i]);
		finish(stat, 0);
		assert_row_faults(row_in(t, rows_of(stat, stat->out), ""), "page-faults", 10000, 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(intervals_add_up_and_hold_no_more_time_than_has_passed),
		live_test(duration_and_timeout_end_the_run),
		live_test(sigint_and_sigterm_print_the_totals),
		live_test(ticks_stay_on_the_grid_with_ten_thousand_cgroups),
	};

	return live_main(tests);
}
