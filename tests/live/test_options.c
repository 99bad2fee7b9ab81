/* Choosing events, cgroups and CPUs, and what a wrong call is told. */
#include <unistd.h>

#include "base/clock.h"
#include "live/rows.h"

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The names below the subtree that the options give rows to, sorted, each followed by a space. */
static const char *chosen_by(struct live *t, const char *options)
{
	struct run *stat = run_ok(t, "cgperf stat --format json -e cs --duration 1ms %s", options);
	json_t *rows = rows_of(stat, stat->out), *row;
	const char **paths = keep(t, xcalloc(json_array_size(rows) + 1, sizeof(*paths))), *all = "";
	size_t i;

	json_array_foreach(rows, i, row) {
		paths[i] = row_text(row, "cgroup");
		assert_memory_equal(paths[i], t->tree, strlen(t->tree));
	}
	qsort(paths, json_array_size(rows), sizeof(*paths), by_text);
	for (; *paths; paths++)
		all = text(t, "%s%s ", all, *paths + strlen(t->tree));
	return all;
}

LIVE_TEST(cgroups_are_chosen_by_path_and_by_pattern)
{
	static const char *const names[] = { "web1", "web2", "db", "a,b", "x[12]", "x1" };
	static const char *const cases[][2] = {
		{ "-G ${TREE#/}/db -G $DIR/web1/ --cgroup $TREE/web2", "/db /web1 /web2 " },
		{ "-G \"$TREE/web*\" -G $TREE/web1", "/web1 /web2 " },
		{ "-G $TREE/a,b -G \"$TREE/x[12]\"", "/a,b /x[12] " },
		{ "--for-each-cgroup \"${TREE#/}/db,^${TREE#/}/web[0-9]$\"", "/db /web1 /web2 " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		make_cgroup(t, "%s", names[i]);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(chosen_by(t, cases[i][0]), cases[i][1]);
}

LIVE_TEST(a_chosen_cgroup_may_come_later_and_one_that_never_does_is_named)
{
	struct run *stat = stat_start(t, "-e page-faults -G $TREE/late -G $TREE/never");
	json_t *rows;

	run_ok(t, "cgload faults %s 1000", make_cgroup(t, "late/below"));
	rows = stat_stop(stat);
	assert_row_faults(row_in(t, rows, "late"), "page-faults", 1000, 1);
	assert_int_equal(count_rows(rows, text(t, "%s/never", t->tree)), 0);
	assert_says(stat, err, "/never");
}

LIVE_TEST(modifiers_that_change_nothing_are_said)
{
	struct run *stat = run_ok(t, "cgperf stat --duration 10ms -e user_time:k,cpu-wait:u");

	assert_says(stat, err, "user_time:k: it has no counter");
	assert_says(stat, err, "cpu-wait:u: it has no counter");
}

LIVE_TEST(only_the_listed_cpus_count_and_each_has_its_own_row)
{
	struct run *one = stat_start(t, "-e page-faults,user_time -G $TREE -C %d", last_cpu());
	struct run *each = stat_start(t, "-e page-faults -G $TREE -A");
	json_t *row, *rows;

	if (first_cpu() == last_cpu()) {
		print_message("needs two CPUs\n");
		skip();
	}
	run_ok(t, "cgload on %d faults $DIR 1000", first_cpu());
	run_ok(t, "cgload on %d faults $DIR 3000", last_cpu());
	row = row_in(t, stat_stop(one), "");
	assert_row_faults(row, "page-faults", 3000, 1);
	assert_int_equal(json_integer_value(json_object_get(row, "cpus")), 1);
	assert_string_equal(row_text(event_of(row, "user_time"), "status"), "partial");

	rows = stat_stop(each);
	row = row_at(rows, t->tree, text(t, "CPU%d", first_cpu()));
	assert_row_faults(row, "page-faults", 1000, 1);
	row = row_at(rows, t->tree, text(t, "CPU%d", last_cpu()));
	assert_row_faults(row, "page-faults", 3000, 1);
}

LIVE_TEST(the_default_events_need_no_option)
{
	struct run *stat = stat_start(t, "-a");
	json_t *row;

	run_ok(t, "cgload naps $DIR 100");
	row = row_in(t, stat_stop(stat), "");
	assert_true(value_of(row, "cpu-clock") > 0);
	assert_true(value_of(row, "context-switches") >= 100);
	assert_true(value_of(row, "cpu-migrations") <= value_of(row, "context-switches"));
	assert_row_faults(row, "page-faults", 1, 1);
}

#ifdef __x86_64__
/* The one counter outside the software PMU that a virtual machine has. */
LIVE_TEST(the_time_stamp_counter_keeps_pace_with_the_clock)
{
	double ns = now_ns(), ticks = __builtin_ia32_rdtsc(), ghz;
	struct run *stat = stat_start(t, "-G $TREE -e msr/tsc/,cpu-clock");
	json_t *row;

	run_ok(t, "cgload spin $DIR 200");
	row = row_in(t, stat_stop(stat), "");
	ghz = (__builtin_ia32_rdtsc() - ticks) / (now_ns() - ns);
	ns = value_of(row, "cpu-clock");
	assert_near(value_of(row, "msr/tsc/"), ns * ghz,
		    ns * ghz / 20 + doubt_of(row, "msr/tsc/") + doubt_of(row, "cpu-clock") * ghz);
}
#endif

LIVE_TEST(a_wrong_call_gets_one_line_and_status_2)
{
	static const char *const cases[][2] = {
		{ "-e page-fualts", "page-faults" },
		{ "-e cpu-clock,contxt-switches", "context-switches" },
		{ "-e sched:sched_swich", "sched_switch" },
		{ "-e sofware/config=2/", "software" },
		{ "-e '{cs,faults'", "}" },
		{ "-e ''", "event" },
		{ "--per-sockt", "--per-socket" },
		{ "--fromat json", "--format" },
		{ "--format jsno", "json" },
		{ "--read-via helpr", "helper" },
		{ "--sort page-fault", "page-faults" },
		{ "-p self", "process ids" },
		{ "-I soon", "soon" },
		{ "-I 0", "-I" },
		{ "-I 0.9", "1 millisecond" },
		{ "-r -1", "-r" },
		{ "-r 100001", "100000" },
		{ "--td-level 7", "6" },
		{ "$(seq -f --runtime-dir=/%g 9)", "at most 8" },
		{ "-C 1-0", "1-0" },
		{ "-C 8000", "8000" },
		{ "--duration", "--duration" },
		{ "--de 1", "in full" },
		{ "--for-each-cgroup 'a('", "a(" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_complains(finish(start(t, "cgperf stat --timeout 1 %s", cases[i][0]), 2),
				 cases[i][1]);
	assert_complains(finish(start(t, "cgperf stta"), 2), "'stat'");
	assert_complains(finish(start(t, "cgperf report"), 2), "cgperf profile");
}

LIVE_TEST(a_report_that_cannot_be_written_is_an_error)
{
	static const char *const cases[][2] = {
		{ "--duration 1ms -o /dev/full", "No space left" },
		{ "--duration 1ms --format json >/dev/full", "No space left" },
		{ "-I 10 -x, -o /dev/full", "No space left" },
		{ "-o /dev/full -- true", "No space left" },
		{ "-o /no/such/file -- echo ran", "/no/such/file" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_complains(finish(start(t, "cgperf stat -e cs %s", cases[i][0]), 1),
				 cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(cgroups_are_chosen_by_path_and_by_pattern),
		live_test(a_chosen_cgroup_may_come_later_and_one_that_never_does_is_named),
		live_test(modifiers_that_change_nothing_are_said),
		live_test(only_the_listed_cpus_count_and_each_has_its_own_row),
		live_test(the_default_events_need_no_option),
#ifdef __x86_64__
		live_test(the_time_stamp_counter_keeps_pace_with_the_clock),
#endif
		live_test(a_wrong_call_gets_one_line_and_status_2),
		live_test(a_report_that_cannot_be_written_is_an_error),
	};

	return live_main(tests);
}
