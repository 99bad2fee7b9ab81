/* `cgperf stat -- COMMAND`. */
#include <signal.h>
#include <unistd.h>

#include "live/rows.h"

/* A shell line that prints the v2 cgroup that it runs in. */
#define SAY_CGROUP "sed -n s/^0:://p /proc/self/cgroup"

static const char *cgroup_said(struct live *t, const struct run *run)
{
	char **lines = split(t, run->out, '\n');

	if (count_pieces(lines) != 1 || lines[0][0] != '/')
		fail_run(run, "standard output is not the command's alone");
	return lines[0];
}

static void assert_removed(struct live *t, const struct run *run)
{
	if (access(text(t, "%s%s", t->mount, cgroup_said(t, run)), F_OK) == 0)
		fail_run(run, "the command's cgroup is still there");
}

LIVE_TEST(the_command_is_counted_alone_in_a_cgroup_that_then_goes)
{
	struct run *stat =
		run_ok(t, "cgperf stat --format json -e " MARK_TRACEPOINT " -- sh -c '" SAY_CGROUP
			  "; cgload faults - 1000; cgload faults $DIR 500'");
	json_t *rows = rows_of(stat, stat->err);

	assert_int_equal(json_array_size(rows), 1);
	assert_count(row_at(rows, cgroup_said(t, stat), NULL), MARK_TRACEPOINT, 1000, 1000);
	assert_removed(t, stat);
}

LIVE_TEST(the_exit_status_is_the_command_s)
{
	struct run *stat = finish(start(t, "cgperf stat -- sh -c '" SAY_CGROUP "; exit 7'"), 7);

	assert_says(stat, err, "page-faults");
	assert_removed(t, stat);
	stat = start(t, "cgperf stat -- sh -c '" SAY_CGROUP "; kill -9 $$'");
	assert_removed(t, finish(stat, 128 + SIGKILL));
	finish(start(t, "cgperf stat -a -o /dev/null sh -c 'exit 3'"), 3);
}

LIVE_TEST(a_command_that_cannot_run_is_named_and_has_no_report)
{
	struct run *stat = finish(start(t, "cgperf stat -- no-such-program"), ANY_STATUS);

	assert_int_not_equal(stat->status, 0);
	assert_complains(stat, "no-such-program");
}

LIVE_TEST(cgroups_that_the_command_makes_go_too)
{
	struct run *stat =
		run_ok(t,
		       "cgperf stat --format json -e " MARK_TRACEPOINT " -- sh -c '" SAY_CGROUP
		       "; d=%s$(" SAY_CGROUP ")/inner; mkdir $d; cgload faults $d 1000'",
		       t->mount);
	json_t *row = row_at(rows_of(stat, stat->err), cgroup_said(t, stat), NULL);

	assert_count(row, MARK_TRACEPOINT, 1000, 1000);
	assert_removed(t, stat);
}

LIVE_TEST(a_process_left_behind_lives_on_but_does_not_keep_the_cgroup)
{
	struct run *stat = start(t, "cgperf stat -- sh -c 'sleep 30 & " SAY_CGROUP "'");
	pid_t group = stat->pid;

	finish(stat, 0);
	assert_int_equal(kill(-group, SIGKILL), 0);
	assert_removed(t, stat);
}

LIVE_TEST(sigterm_ends_the_command_and_prints_its_totals)
{
	struct run *stat = start(t, "cgperf stat --format json -e " MARK_TRACEPOINT " -- sh -c "
				    "'cgload faults - 1000; " SAY_CGROUP "; exec sleep 200'");

	await_text(stat, &stat->out, "\n");
	kill(stat->pid, SIGTERM);
	finish(stat, 128 + SIGTERM);
	assert_count(json_array_get(rows_of(stat, stat->err), 0), MARK_TRACEPOINT, 1000, 1000);
	assert_removed(t, stat);
}

LIVE_TEST(the_command_inherits_none_of_our_descriptors_or_signal_settings)
{
	static const char *const probes[] = { "ls /proc/self/fd",
					      "grep ^Sig[BI] /proc/self/status" };

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		assert_string_equal(run_ok(t, "cgperf stat -o /dev/null -- %s", probes[i])->out,
				    run_ok(t, "%s", probes[i])->out);
}

LIVE_TEST(with_a_selection_the_command_only_sets_the_duration)
{
	struct run *stat =
		run_ok(t, "cgperf stat --format json -e page-faults -G $TREE -- sh -c '" SAY_CGROUP
			  "; cgload faults $DIR 1000'");

	assert_string_equal(stat->out, run_ok(t, SAY_CGROUP)->out);
	assert_row_faults(row_in(t, rows_of(stat, stat->err), ""), "page-faults", 1000, 1);
}

static double number_in(const json_t *row, const char *event, const char *key)
{
	json_t *number = json_object_get(event_of(row, event), key);

	assert_true(json_is_number(number));
	return json_number_value(number);
}

LIVE_TEST(repeats_give_the_mean_and_not_the_sum)
{
	struct run *stat = run_ok(t, "cgperf stat --format json -r 5 -e page-faults -G $TREE -- "
				     "sh -c 'echo; cgload faults $DIR 10000'");
	json_t *row;

	assert_string_equal(stat->out, "\n\n\n\n\n");
	row = row_in(t, rows_of(stat, stat->err), "");
	assert_near(number_in(row, "page-faults", "value"), 10000 + OWN_FAULTS / 2.0,
		    OWN_FAULTS / 2.0 + json_number_value(json_object_get(
					       event_of(row, "page-faults"), "doubt")));
}

/* The runs make 1,000, 2,000 and 3,000 marks: the mean's standard error is 28.87% of it. */
LIVE_TEST(repeats_give_the_spread)
{
	struct run *stat = run_ok(t, "cgperf stat -x, -r 3 -e " MARK_TRACEPOINT " -- sh -c '"
				     "n=1; until mkdir $DIR/$n 2>&-; do n=$((n + 1)); done; "
				     "cgload faults - ${n}000'");

	assert_string_equal(split(t, stat->err, ',')[0], "2000");
	assert_says(stat, err, ",28.87%,");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(the_command_is_counted_alone_in_a_cgroup_that_then_goes),
		live_test(the_exit_status_is_the_command_s),
		live_test(a_command_that_cannot_run_is_named_and_has_no_report),
		live_test(cgroups_that_the_command_makes_go_too),
		live_test(a_process_left_behind_lives_on_but_does_not_keep_the_cgroup),
		live_test(sigterm_ends_the_command_and_prints_its_totals),
		live_test(the_command_inherits_none_of_our_descriptors_or_signal_settings),
		live_test(with_a_selection_the_command_only_sets_the_duration),
		live_test(repeats_give_the_mean_and_not_the_sum),
		live_test(repeats_give_the_spread),
	};

	return live_main(tests);
}
