/* --max-overhead on kernels that have no modelled PMU. msr/tsc/ is read as a hardware event is. */
#include "vm/guest.h"

static double ticks_per_ns(const json_t *row)
{
	return number_of(event_of(row, "msr/tsc/")) / (double)value_of(row, "cpu-clock");
}

LIVE_TEST(sampled_counts_keep_pace_with_the_clock)
{
	struct run *stat = stat_start(t, "-e cpu-clock,msr/tsc/,lost-time --max-overhead 0.3%%");
	json_t *rows, *row;

	run_ok(t, "cgload pingpong %s %s 0 1000", make_cgroup(t, "a"), make_cgroup(t, "b"));
	rows = stat_stop(stat);
	row = row_in(t, rows, "a");
	assert_status(event_of(row, "msr/tsc/"), "scaled");
	print_message("%.3f and %.3f\n", ticks_per_ns(row),
		      ticks_per_ns(row_at(rows, "[idle]", NULL)));
	assert_near(ticks_per_ns(row) / ticks_per_ns(row_at(rows, "[idle]", NULL)), 1, 0.03);
	assert_null(strstr(stat->err, "refuses"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(sampled_counts_keep_pace_with_the_clock),
	};

	return guest_main(tests);
}
