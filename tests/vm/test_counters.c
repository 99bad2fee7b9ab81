/*
 * Hardware counters, on QEMU's Arm PMU: one CPU, a cycle counter, six general counters, and exactly
 * two cycles to an instruction.
 */
#include <math.h>

#include "vm/guest.h"

enum { GENERAL_COUNTERS = 6 };
#define MILLION 1e6

/* The PMU ignores the bits above 16, so each n gives another event that counts instructions. */
static const char *instructions(struct live *t, int n)
{
	return text(t, "r%x0008:u", n + 1);
}

static const char *instruction_list(struct live *t, int count)
{
	const char *list = instructions(t, 0);

	for (int n = 1; n < count; n++)
		list = text(t, "%s,%s", list, instructions(t, n));
	return list;
}

/* Pins counters as another user would, until the test ends. */
static void hold(struct live *t, const char *event, int count)
{
	struct run *holder = start(t, "cghold %s %d", event, count);

	await_text(holder, &holder->out, "holding");
}

static void assert_counts_loop(const json_t *cell, double millions, double tolerance)
{
	assert_near(number_of(cell), millions * MILLION, millions * MILLION * tolerance);
}

static void assert_not_counted(const json_t *cell)
{
	assert_status(cell, "not-counted");
	assert_true(json_is_null(json_object_get(cell, "value")));
}

static json_t *count_one_loop(struct live *t, struct run *stat, int millions)
{
	run_ok(t, "cgloop %s %d", make_cgroup(t, "a"), millions);
	return row_in(t, stat_stop(stat), "a");
}

LIVE_TEST(two_loops_at_once_get_their_own_counts)
{
	struct run *stat = stat_start(t, "-e '{cycles:u,instructions:u}',page-faults,cs");
	json_t *rows, *a, *b;

	run_ok(t, "cgloop %s 100 %s 170", make_cgroup(t, "a"), make_cgroup(t, "b"));
	run_ok(t, "cgload faults %s 500", make_cgroup(t, "faults"));
	rows = stat_stop(stat);
	a = row_in(t, rows, "a");
	b = row_in(t, rows, "b");
	print_message("loops of 100M and 170M instructions read %jd and %jd\n",
		      (intmax_t)value_of(a, "instructions:u"),
		      (intmax_t)value_of(b, "instructions:u"));
	assert_counts_loop(event_of(a, "instructions:u"), 100, 0.001);
	assert_counts_loop(event_of(b, "instructions:u"), 170, 0.001);
	assert_counts_loop(event_of(a, "cycles:u"), 200, 0.001);
	assert_true(value_of(a, "cs") > 10); /* they took turns */
	assert_faults(value_of(row_in(t, rows, "faults"), "page-faults"), 500, 1);
}

LIVE_TEST(two_processes_of_one_cgroup_get_their_own_counts)
{
	struct run *stat = stat_start(t, "-G $TREE --per-process -e instructions:u");
	json_t *rows;

	run_ok(t, "cgloop $DIR 20 $DIR 35");
	rows = stat_stop(stat);
	assert_int_equal(json_array_size(rows), 3);
	assert_counts_loop(event_of(json_array_get(rows, 0), "instructions:u"), 55, 0.001);
	assert_counts_loop(event_of(json_array_get(rows, 1), "instructions:u"), 35, 0.001);
	assert_counts_loop(event_of(json_array_get(rows, 2), "instructions:u"), 20, 0.001);
}

LIVE_TEST(ipc_is_right_in_any_order)
{
	static const char *const orders[] = { "", "-e instructions,cycles",
					      "-e '{cycles,instructions}'",
					      "-e '{instructions,cycles}'" };

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		struct run *stat = stat_start(t, "%s", orders[i]);
		json_t *ipc;

		run_ok(t, "cgloop %s 30", make_cgroup(t, "%zu", i));
		ipc = metric_of(row_in(t, stat_stop(stat), text(t, "%zu", i)), "ipc");
		assert_status(ipc, "ok");
		assert_near(number_of(ipc), 0.5, 0.001);
		assert_null(strstr(stat->err, "implausible"));
	}
}

static void assert_twelve_scale(struct live *t, const json_t *row, int millions)
{
	double worst = 0, low = 1, high = 0;

	for (int n = 0; n < 12; n++) {
		json_t *cell = event_of(row, instructions(t, n));
		double coverage = json_number_value(json_object_get(cell, "coverage"));

		assert_status(cell, "scaled");
		worst = fmax(worst, fabs(number_of(cell) / (millions * MILLION) - 1));
		low = fmin(low, coverage);
		high = fmax(high, coverage);
	}
	print_message("12 events over %dM instructions: error %.3f%%, coverage %.2f to %.2f\n",
		      millions, 100 * worst, low, high);
	assert_near(worst, 0, 0.02);
	assert_near(low, 0.5, 0.1);
	assert_near(high, 0.5, 0.1);
}

LIVE_TEST(twelve_events_multiplex)
{
	struct run *stat = stat_start(t, "-e %s", instruction_list(t, 12));

	assert_twelve_scale(t, count_one_loop(t, stat, 400), 400);
}

LIVE_TEST(twelve_events_multiplex_between_two_loops)
{
	struct run *stat = stat_start(t, "-e %s", instruction_list(t, 12));
	json_t *rows;

	run_ok(t, "cgloop %s 300 %s 400", make_cgroup(t, "a"), make_cgroup(t, "b"));
	rows = stat_stop(stat);
	assert_twelve_scale(t, row_in(t, rows, "a"), 300);
	assert_twelve_scale(t, row_in(t, rows, "b"), 400);
}

/* Metric n is (x + n * y) / cycles, over two instruction events of its own. */
LIVE_TEST(metrics_too_many_for_the_pmu_are_planned_and_multiplexed)
{
	enum { METRICS = 6 };
	const char *options = "";
	struct run *plan;
	json_t *row;

	for (int n = 0; n < METRICS; n++)
		options = text(t, "%s --metric 'm%d=(%s + %d * %s) / cycles:u'", options, n,
			       instructions(t, 2 * n), n + 1, instructions(t, 2 * n + 1));
	plan = run_ok(t, "cgperf plan --format json %s", options);
	row = json_array_get(rows_of(plan, plan->out), 0);
	assert_int_equal(json_array_size(json_object_get(row, "groups")), 2);

	row = count_one_loop(t, stat_start(t, "%s", options), 300);
	for (int n = 0; n < METRICS; n++) {
		json_t *metric = metric_of(row, text(t, "m%d", n));

		assert_status(metric, "scaled");
		assert_near(number_of(metric), (n + 2) / 2.0, 0.005);
	}
}

LIVE_TEST(a_group_too_large_is_split)
{
	struct run *stat = stat_start(t, "-e '{%s}'", instruction_list(t, GENERAL_COUNTERS + 1));
	json_t *row = count_one_loop(t, stat, 300);

	assert_says(stat, err, "warning");
	for (int n = 0; n <= GENERAL_COUNTERS; n++)
		assert_counts_loop(event_of(row, instructions(t, n)), 300, 0.02);
}

LIVE_TEST(a_group_that_stops_running_is_not_counted)
{
	struct run *stat = stat_start(t, "-e '{%s}',cs", instruction_list(t, 4));
	json_t *row;

	hold(t, "instructions", 3);
	row = count_one_loop(t, stat, 30);
	for (int n = 0; n < 4; n++)
		assert_not_counted(event_of(row, instructions(t, n)));
	assert_true(value_of(row, "cs") > 0);
}

LIVE_TEST(events_share_the_one_counter_that_is_left)
{
	json_t *row;

	hold(t, "cycles", 1);
	hold(t, "instructions", GENERAL_COUNTERS - 1);
	row = count_one_loop(t, stat_start(t, "-e cycles:u,instructions:u"), 300);
	assert_status(event_of(row, "cycles:u"), "scaled");
	assert_counts_loop(event_of(row, "cycles:u"), 600, 0.02);
	assert_counts_loop(event_of(row, "instructions:u"), 300, 0.02);
}

LIVE_TEST(half_a_pair_gives_no_ipc)
{
	json_t *row;

	hold(t, "instructions", GENERAL_COUNTERS);
	row = count_one_loop(t, stat_start(t, "-e cycles,instructions"), 30);
	assert_not_counted(event_of(row, "instructions"));
	assert_not_counted(metric_of(row, "ipc"));
}

LIVE_TEST(the_default_pins_nothing_and_leaves_counters)
{
	struct run *stat = stat_start(t, "%s", "");
	json_t *row;

	/* Another user gets five at no cost to us, and may take the last one too. */
	hold(t, "instructions", GENERAL_COUNTERS - 1);
	run_ok(t, "cgloop %s 30", make_cgroup(t, "before"));
	hold(t, "instructions", 1);
	row = count_one_loop(t, stat, 30);
	assert_not_counted(metric_of(row, "ipc"));
	assert_near(number_of(metric_of(row_in(t, stat->rows, "before"), "ipc")), 0.5, 0.001);
}

LIVE_TEST(doctor_counts_the_free_counters)
{
	struct run *doctor = run_ok(t, "cgperf doctor --format json");

	assert_status(check_of(doctor, "pmu"), "ok");
	assert_check(doctor, "counters", "ok", "6/6");
	hold(t, "instructions", 4);
	assert_check(run_ok(t, "cgperf doctor --format json"), "counters", "warn", "2/6");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(two_loops_at_once_get_their_own_counts),
		live_test(two_processes_of_one_cgroup_get_their_own_counts),
		live_test(ipc_is_right_in_any_order),
		live_test(twelve_events_multiplex),
		live_test(twelve_events_multiplex_between_two_loops),
		live_test(metrics_too_many_for_the_pmu_are_planned_and_multiplexed),
		live_test(a_group_too_large_is_split),
		live_test(a_group_that_stops_running_is_not_counted),
		live_test(events_share_the_one_counter_that_is_left),
		live_test(half_a_pair_gives_no_ipc),
		live_test(the_default_pins_nothing_and_leaves_counters),
		live_test(doctor_counts_the_free_counters),
	};

	return guest_main(tests);
}
