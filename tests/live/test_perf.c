/* Agreement with perf's own cgroup counters, which use no BPF, over one and the same workload. */
#include <ctype.h>

#include "live/rows.h"

#define EVENTS "page-faults,context-switches,cpu-migrations"

enum { VALUE, UNIT, EVENT, CGROUP, FIELDS };

static void check_agreement(struct live *t, const char *read_via)
{
	static const char workload[] =
		"cgload faults $DIR/a 10000; cgload naps $DIR/b 1000; "
		"cgload pingpong $DIR/a $DIR/b/c $CPU 50; "
		"cgload pingpong $DIR/b $DIR/b $CPU 50; cgload churn $DIR/b 50 10";
	const char *top = t->tree + 1;
	struct run *stat, *perf;
	json_t *rows;
	char **lines;

	make_cgroup(t, "a");
	make_cgroup(t, "b/c");
	setenv("CPU", text(t, "%d", last_cpu()), 1);
	stat = stat_start(t, "-e " EVENTS " --read-via %s", read_via);
	perf = run_ok(t,
		      "env LC_ALL=C perf stat -a -x, -e " EVENTS
		      " --for-each-cgroup %s,%s/a,%s/b,%s/b/c -- sh -ec '%s'",
		      top, top, top, top, workload);
	rows = stat_stop(stat);

	lines = split(t, perf->err, '\n');
	if (count_pieces(lines) != 12)
		fail_run(perf, "not a line for each event and cgroup");
	for (; *lines; lines++) {
		char **field = split(t, *lines, ',');
		json_t *row;

		assert_true(count_pieces(field) >= FIELDS);
		row = row_at(rows, text(t, "/%s", field[CGROUP]), NULL);
		print_message("%s %s: perf %s, cgperf %jd\n", field[CGROUP], field[EVENT],
			      field[VALUE], (intmax_t)value_of(row, field[EVENT]));
		assert_true(isdigit(*field[VALUE]));
		assert_count(row, field[EVENT], atoll(field[VALUE]), atoll(field[VALUE]));
	}
}

LIVE_TEST(counts_equal_those_of_perf)
{
	check_agreement(t, "auto");
}

LIVE_TEST(counts_equal_those_of_perf_through_the_helper)
{
	check_agreement(t, "helper");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(counts_equal_those_of_perf),
		live_test(counts_equal_those_of_perf_through_the_helper),
	};

	return live_main(tests);
}
