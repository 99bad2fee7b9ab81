/* That sampling loads and finds the right functions on each kernel and architecture. */
#include <stdio.h>

#include "vm/guest.h"

/* kind is a field, such as "self" or "children". */
static double samples(const json_t *rows, const char *symbol, const char *kind)
{
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		if (strcmp(row_text(row, "symbol"), symbol) == 0)
			return json_number_value(json_object_get(row, kind));
	return 0;
}

/*
 * Shares are known only among these functions. Under emulation, starting the program takes a large
 * and changing part of its time.
 */
static double at_work(const json_t *rows)
{
	return samples(rows, "heavy", "self") + samples(rows, "light", "self") +
	       samples(rows, "recurse", "self") + samples(rows, "ping", "self");
}

static json_t *profile(struct live *t, const char *options)
{
	struct run *run = run_ok(
		t, "cgperf profile -F 499 %s --format json -o - -- hotspots split 1.2", options);
	json_t *rows = rows_of(run, run->out);

	/* It is shown only if a test fails. */
	fprintf(stderr, "%s%s", run->out, run->err);
	assert_true(at_work(rows) >= 150);
	return rows;
}

LIVE_TEST(samples_land_in_the_busy_function)
{
	json_t *rows = profile(t, "");

	assert_near(samples(rows, "heavy", "self") / at_work(rows), 0.3, 0.15);
	assert_true(samples(rows, "main", "children") >= 0.95 * at_work(rows));
}

LIVE_TEST(copied_stacks_unwind_to_main)
{
	json_t *rows = profile(t, "--call-graph dwarf");
	double split = samples(rows, "split", "children");
	double rest = samples(rows, "recurse", "children") + samples(rows, "ping", "children");

	assert_true(samples(rows, "main", "children") >= 0.95 * at_work(rows));
	assert_near(split / (split + rest), 0.4, 0.15);
}

/* By the workload's own clock. */
static double slept_in(const struct run *run, const char *function)
{
	const char *line = strstr(run->err, function);

	assert_non_null(line);
	return line ? strtod(line + strlen(function) + strlen(" slept"), NULL) : 0;
}

/* The threads of "hung" are asleep from before the start until after the end. */
LIVE_TEST(blocked_threads_are_timed)
{
	struct run *hung = start(t, "sh -c 'echo 0 >$DIR/cgroup.procs; exec cgblock hung'"), *run;
	json_t *rows;

	await_text(hung, &hung->out, "started");
	run = run_ok(t, "cgperf profile --off-cpu -G $TREE --format json -o - -- "
			"sh -c 'echo 0 >$DIR/cgroup.procs; exec cgblock known'");
	rows = rows_of(run, run->out);
	fprintf(stderr, "%s%s", run->out, run->err);
	assert_true(samples(rows, "wait_for_lock", "children_period") >= 0.9e9);
	assert_true(samples(rows, "short_naps", "children") == 10);
	assert_near(samples(rows, "long_nap", "children_period"), slept_in(run, "long_nap"),
		    0.03e9);
	assert_near(samples(rows, "hrtimer_nanosleep", "children_period"),
		    slept_in(run, "short_naps") + slept_in(run, "long_nap") +
			    slept_in(run, "other_thread"),
		    0.09e9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(samples_land_in_the_busy_function),
		live_test(copied_stacks_unwind_to_main),
		live_test(blocked_threads_are_timed),
	};

	return guest_main(tests);
}
