/* Rows for processes and threads, on workloads with known answers; see workloads/cgtasks.c. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "live/rows.h"
#include "tally/task_tally.h"

#define MARKS "-e " MARK_TRACEPOINT
#define WAITS "cpu-wait,cpu-wait-self,cpu-wait-neighbours,cpu-wait-idle,cpu-wait-unknown"
#define EVERYTHING MARKS ",cpu-clock,context-switches,cpu-migrations,page-faults," WAITS

/* A line of cgtasks. */
struct truth {
	char name[16];
	int pid, tid;
	int64_t number;
};

static struct truth parse_truth(const char *line)
{
	struct truth truth;

	assert_int_equal(sscanf(line, "%15s %d %d %" SCNd64, truth.name, &truth.pid, &truth.tid,
				&truth.number),
			 4);
	return truth;
}

static struct truth truth_of(struct live *t, const struct run *run, const char *name)
{
	for (char **line = split(t, run->out, '\n'); *line; line++)
		if (strcmp(parse_truth(*line).name, name) == 0)
			return parse_truth(*line);
	fail_run(run, "no task is called %s", name);
	return (struct truth){ 0 };
}

static int64_t number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static bool is_task(const json_t *row)
{
	return json_object_get(row, "comm");
}

static size_t count_named(const json_t *rows, const char *comm)
{
	size_t i, count = 0;
	json_t *row;

	json_array_foreach(rows, i, row)
		count += is_task(row) && strcmp(row_text(row, "comm"), comm) == 0;
	return count;
}

/* The one with this name and pid. */
static json_t *find_task(const json_t *rows, const struct truth *truth)
{
	json_t *row, *found = NULL;
	size_t i;

	json_array_foreach(rows, i, row) {
		if (number_in(row, "pid") != truth->pid ||
		    strcmp(row_text(row, "comm"), truth->name) != 0)
			continue;
		assert_null(found);
		found = row;
	}
	if (!found)
		fail_msg("no row for %s (%d)", truth->name, truth->pid);
	return found;
}

static json_t *assert_marks(const json_t *rows, struct truth truth)
{
	json_t *row = find_task(rows, &truth);

	assert_count(row, MARK_TRACEPOINT, truth.number, truth.number);
	return row;
}

/* For every cgroup, place, interval and event, to the last digit. */
static void assert_tasks_add_up(const json_t *rows)
{
	const char *name;
	json_t *row, *event;
	size_t i;

	json_array_foreach(rows, i, row) {
		if (is_task(row) || *row_text(row, "cgroup") == '[')
			continue;
		json_object_foreach(json_object_get(row, "events"), name, event) {
			int64_t sum = 0;
			json_t *task;

			for (size_t j = i + 1; is_task(task = json_array_get(rows, j)); j++) {
				assert_string_equal(row_text(task, "cgroup"),
						    row_text(row, "cgroup"));
				assert_string_equal(row_text(task, "place"),
						    row_text(row, "place"));
				sum += number_in(event_of(task, name), "value");
			}
			assert_int_equal(sum, number_in(event, "self"));
		}
	}
}

/* With no row for the rest, which would make any sum come out right. */
static json_t *stop_and_add_up(struct run *stat)
{
	json_t *rows = stat_stop(stat);

	assert_int_equal(count_named(rows, "[other]"), 0);
	assert_tasks_add_up(rows);
	return rows;
}

LIVE_TEST(processes_have_their_own_counts)
{
	const char *dir = make_cgroup(t, "pod/app");
	struct run *stat = stat_start(t, "-G $TREE/pod --per-process " EVERYTHING);
	struct run *load = run_ok(t, "cgtasks family %s 1000", dir);
	json_t *rows, *two;

	run_ok(t, "cgtasks named %s 10 stranger", make_cgroup(t, "unselected"));
	rows = stop_and_add_up(stat);
	assert_marks(rows, truth_of(t, load, "one"));
	two = assert_marks(rows, truth_of(t, load, "two"));
	assert_true(json_is_null(json_object_get(two, "tid")));
	assert_string_equal(row_text(two, "cgroup"), text(t, "%s/pod/app", t->tree));
	assert_row_faults(two, "page-faults", 2000, 3);
	assert_true(json_real_value(json_object_get(
			    json_object_get(json_object_get(two, "metrics"), "cpus"), "value")) >
		    0);
	assert_int_equal(count_named(rows, "parent"), 1);
	assert_int_equal(json_array_size(rows), 2 + 3);
}

LIVE_TEST(threads_have_their_own_counts)
{
	struct run *stat = stat_start(t, "-G $TREE --per-thread --read-via helper " EVERYTHING);
	struct run *load = run_ok(t, "cgtasks family $DIR 1000");
	struct truth a = truth_of(t, load, "a"), two = truth_of(t, load, "two");
	json_t *rows = stop_and_add_up(stat);

	assert_int_equal(number_in(assert_marks(rows, a), "tid"), a.tid);
	assert_marks(rows, truth_of(t, load, "b"));
	two.number = 0;
	assert_int_equal(number_in(assert_marks(rows, two), "tid"), two.pid);
	assert_int_equal(json_array_size(rows), 1 + 5);
}

LIVE_TEST(tasks_add_up_in_every_place_interval_and_group)
{
	struct run *places = stat_start(t, "-G $TREE --per-thread -A -I 20 " EVERYTHING);
	struct run *groups = stat_start(t, "-G $TREE --per-process --group-by unit " EVERYTHING);
	struct run *first =
		start(t, "cgtasks rivals %s 20 %d", make_cgroup(t, "x.service/a"), last_cpu());

	run_ok(t, "cgtasks rivals %s 20 %d", make_cgroup(t, "x.service/b"), last_cpu());
	finish(first, 0);
	assert_true(count_named(stop_and_add_up(places), "big") > 2);
	assert_int_equal(count_named(stop_and_add_up(groups), "big"), 2);
}

/* Their cgroup is made after counting began, and they may all be gone before cgperf hears of it. */
LIVE_TEST(a_brief_process_has_its_row_and_its_last_name)
{
	long count = scaled(300);
	struct run *stat = stat_start(t, "-G \"$TREE/job-*\" --per-process " EVERYTHING);
	struct run *load = run_ok(t, "cgtasks brief %s %ld", make_cgroup(t, "job-1"), count);
	json_t *rows = stop_and_add_up(stat);

	assert_int_equal(count_named(rows, "exe"), count);
	for (char **line = split(t, load->out, '\n'); *line; line++)
		assert_marks(rows, parse_truth(*line));
}

LIVE_TEST(a_reused_pid_is_a_new_row)
{
	struct run *stat = stat_start(t, "-G $TREE --per-process " MARKS);
	struct run *load = run_ok(t, "cgtasks reuse $DIR 100");
	struct truth first = truth_of(t, load, "first"), second = truth_of(t, load, "second");
	json_t *rows = stop_and_add_up(stat);

	assert_int_equal(first.pid, second.pid);
	assert_true(json_real_value(json_object_get(assert_marks(rows, first), "started")) <
		    json_real_value(json_object_get(assert_marks(rows, second), "started")));
}

LIVE_TEST(a_moved_process_has_a_row_in_each_cgroup)
{
	struct run *stat = stat_start(t, "-G $TREE --per-process --sort name " MARKS);
	json_t *rows;

	run_ok(t, "cgtasks move %s 100 %s", make_cgroup(t, "from"), make_cgroup(t, "to"));
	rows = stop_and_add_up(stat);
	assert_int_equal(count_named(rows, "mover"), 2);
	assert_count(json_array_get(rows, 2), MARK_TRACEPOINT, 100, 100);
	assert_count(json_array_get(rows, 4), MARK_TRACEPOINT, 200, 200);
}

static struct run *start_held(struct live *t)
{
	struct run *load = start(t, "cgtasks held $DIR 1000");

	await_text(load, &load->out, "two ");
	return load;
}

LIVE_TEST(listed_tasks_are_counted_until_they_end)
{
	struct run *load = start_held(t), *perf;
	struct truth two = truth_of(t, load, "two"), a = truth_of(t, load, "a");
	struct run *process = stat_start(t, "-p ' %d, %d' " MARKS, two.pid, two.pid);
	struct run *thread = stat_start(t, "-t %d " MARKS, a.tid);
	json_t *rows;

	perf = start(t, "cgperf stat -v -x, -t %d,%d " MARKS, a.tid, truth_of(t, load, "b").tid);
	await_text(perf, &perf->err, COUNTING);
	run_ok(t, "cgtasks named $DIR 10 stranger");
	kill(two.pid, SIGUSR1);
	rows = rows_of(process, finish(process, 0)->out);
	assert_int_equal(json_array_size(rows), 1);
	assert_string_equal(row_text(assert_marks(rows, two), "cgroup"), t->tree);
	rows = rows_of(thread, finish(thread, 0)->out);
	assert_int_equal(json_array_size(rows), 1);
	assert_marks(rows, a);
	assert_int_equal(count_pieces(split(t, finish(perf, 0)->out, '\n')), 1);
	assert_string_equal(split(t, perf->out, ',')[2], MARK_TRACEPOINT);
	assert_near(strtod(perf->out, NULL), 2000, strstr(perf->err, "may be off") ? 2000 : 0);
}

LIVE_TEST(a_listed_task_that_sleeps_has_a_row_of_zeros)
{
	struct run *load = start_held(t);
	struct truth two = truth_of(t, load, "two"), a = truth_of(t, load, "a");
	struct run *stat =
		run_ok(t, "cgperf stat --format json --duration 20ms -p %d " MARKS, two.pid);

	two.number = 0;
	assert_string_equal(row_text(assert_marks(rows_of(stat, stat->out), two), "cgroup"),
			    t->tree);
	assert_complains(finish(start(t, "cgperf stat -p %d", a.tid), 2),
			 text(t, "is a thread of process %d", two.pid));
}

LIVE_TEST(bad_calls_name_their_cure)
{
	assert_complains(finish(start(t, "cgperf stat -p 4194303"), 1), "no process 4194303");
	assert_complains(finish(start(t, "cgperf stat -p nginx"), 2), "ids such as");
	assert_complains(finish(start(t, "cgperf stat -t 1 --per-process"), 2), "--per-thread");
	assert_complains(finish(start(t, "cgperf stat --per-thread --per-process"), 2), "either");
	assert_complains(finish(start(t, "cgperf stat -p 1 --depth 1"), 2), "--depth");
	assert_complains(finish(start(t, "cgperf stat --per-thread --last 1s"), 2), "cgroups only");
}

LIVE_TEST(every_format_names_tasks_as_text)
{
	static const char *const formats[][2] = {
		{ "", "a,\\x1b[2J\"b (" },
		{ "--format csv", ",pid,tid,comm\n" },
		{ "--format json", "\"comm\": \"a,\\u001B[2J\\\"b\"" },
		{ "-x,", "\"\"b-" },
		{ "-j", "{\"thread\" : \"a,\\u001B[2J\\\"b-" },
	};

	setenv("NAME", "a,\033[2J\"b", 1);
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct run *stat = run_ok(t,
					  "cgperf stat --per-thread -e cpu-clock %s -- "
					  "cgtasks named - 1 \"$NAME\"",
					  formats[i][0]);

		assert_says(stat, err, formats[i][1]);
		assert_null(strchr(stat->err, '\033'));
	}
}

LIVE_TEST(limit_leaves_one_row_for_the_rest)
{
	struct run *stat = stat_start(t, "-G $TREE --per-thread --limit 1 " MARKS);
	struct run *load = run_ok(t, "cgtasks family $DIR 1000");
	json_t *rows = stat_stop(stat), *rest = json_array_get(rows, 2);

	assert_int_equal(json_array_size(rows), 3);
	assert_marks(rows, truth_of(t, load, "b"));
	assert_string_equal(row_text(rest, "comm"), "[other]");
	assert_true(json_is_null(json_object_get(rest, "pid")));
	assert_count(rest, MARK_TRACEPOINT, 1500, 1500);
}

/* The fields of a line of CSV that this needs: the value, and the last, which is the name. */
static int64_t sum_of_values(struct live *t, char **lines, const char *comm, size_t *count)
{
	enum { VALUE = 8 };
	int64_t sum = 0;

	for (*count = 0; *lines; lines++) {
		if (strcmp(strrchr(*lines, ',') + 1, comm) != 0 || !strstr(*lines, ",event,"))
			continue;
		sum += strtoll(split(t, *lines, ',')[VALUE], NULL, 10);
		++*count;
	}
	return sum;
}

/* While cgperf is stopped, the kernel's tables run out of room for tasks too. */
static void count_crowd(struct live *t, long threads, bool stopped)
{
	struct run *stat = start(t, "cgperf stat -v --format csv -G $TREE --per-thread " MARKS);
	size_t named, rests, cgroups;
	char **lines;

	await_text(stat, &stat->err, COUNTING);
	kill(stat->pid, stopped ? SIGSTOP : SIGCONT);
	run_ok(t, "cgtasks crowd $DIR %ld", threads);
	kill(stat->pid, SIGCONT);
	kill(stat->pid, SIGINT);
	lines = split(t, finish(stat, 0)->out, '\n');
	assert_int_equal(sum_of_values(t, lines, "parent", &named) +
				 sum_of_values(t, lines, "[other]", &rests),
			 sum_of_values(t, lines, "", &cgroups));
	assert_near(sum_of_values(t, lines, "", &cgroups), threads,
		    strtod(split(t, lines[1], ',')[17], NULL));
	assert_int_equal(rests, 1);
	assert_int_equal(cgroups, 1);
	if (stopped)
		assert_says(stat, err, "their counts are partial");
	if (strstr(stat->err, "their counts are partial"))
		assert_non_null(strstr(lines[3], ",partial,"));
	else
		assert_int_equal(named, MAX_TASK_CELLS);
}

LIVE_TEST(past_the_limit_the_rest_is_one_row)
{
	count_crowd(t, MAX_TASK_CELLS + 1000, false);
}

LIVE_TEST(tasks_without_room_cost_their_cgroup_nothing)
{
	count_crowd(t, 4000, true);
}

LIVE_TEST(waits_of_a_process_are_the_kernels)
{
	struct run *stat = stat_start(t, "-G $TREE --per-process -e " WAITS);
	struct run *load = run_ok(t, "cgtasks rivals $DIR 60 %d", last_cpu());
	struct truth big = truth_of(t, load, "big"), small = truth_of(t, load, "small");
	json_t *rows = stop_and_add_up(stat);

	assert_near(value_of(find_task(rows, &big), "cpu-wait"), big.number, big.number * 0.02);
	assert_near(value_of(find_task(rows, &small), "cpu-wait"), small.number,
		    small.number * 0.02);
	assert_true(value_of(find_task(rows, &small), "cpu-wait-self") > 40000000);
}

static json_t *pair_of(struct live *t, const json_t *rows, const char *row, const char *key,
		       const char *other)
{
	json_t *each;
	size_t i;

	json_array_foreach(json_object_get(row_in(t, rows, row), key), i, each)
		if (strcmp(json_string_value(json_object_get(each, "cgroup")) ?: "",
			   text(t, "%s/%s", t->tree, other)) == 0)
			return each;
	fail_msg("%s has no %s among its %s", row, other, key);
	return NULL;
}

static void assert_big_and_small(const json_t *pair, struct truth big, struct truth small)
{
	const json_t *tasks = json_object_get(pair, "tasks");
	double wait = (double)number_in(pair, "wait");
	int64_t sum = 0;

	for (size_t i = 0; i < json_array_size(tasks); i++)
		sum += number_in(json_array_get(tasks, i), "wait");
	assert_int_equal(sum, number_in(pair, "wait"));
	assert_ptr_equal(find_task(tasks, &big), json_array_get(tasks, 0));
	assert_near(number_in(find_task(tasks, &big), "wait") / wait, 0.75, 0.1);
	assert_near(number_in(find_task(tasks, &small), "wait") / wait, 0.25, 0.1);
}

/* The victim is runnable throughout, so it waits behind each rival for as long as that one runs. */
LIVE_TEST(blame_names_the_culprits_processes)
{
	const char *blame = "cgperf blame -v --format json --duration 1h --per-process";
	const char *batch = make_cgroup(t, "batch");
	struct run *victims = start(t, "%s -G $TREE/api", blame), *load;
	struct run *culprits = start(t, "%s -G $TREE/batch --culprits", blame);

	await_text(victims, &victims->err, COUNTING);
	await_text(culprits, &culprits->err, COUNTING);
	start(t, "cgload on %d spin %s 600000", last_cpu(), make_cgroup(t, "api"));
	load = run_ok(t, "cgtasks rivals %s 100 %d", batch, last_cpu());
	assert_big_and_small(pair_of(t, stat_stop(victims), "api", "causes", "batch"),
			     truth_of(t, load, "big"), truth_of(t, load, "small"));
	assert_big_and_small(pair_of(t, stat_stop(culprits), "batch", "victims", "api"),
			     truth_of(t, load, "big"), truth_of(t, load, "small"));
}

int main(void)
{
	const struct CMUnitTest on_every_kernel[] = {
		live_test(threads_have_their_own_counts),
		live_test(a_moved_process_has_a_row_in_each_cgroup),
	};
	const struct CMUnitTest tests[] = {
		live_test(processes_have_their_own_counts),
		live_test(tasks_add_up_in_every_place_interval_and_group),
		live_test(a_brief_process_has_its_row_and_its_last_name),
		live_test(a_reused_pid_is_a_new_row),
		live_test(listed_tasks_are_counted_until_they_end),
		live_test(a_listed_task_that_sleeps_has_a_row_of_zeros),
		live_test(bad_calls_name_their_cure),
		live_test(every_format_names_tasks_as_text),
		live_test(limit_leaves_one_row_for_the_rest),
		live_test(past_the_limit_the_rest_is_one_row),
		live_test(tasks_without_room_cost_their_cgroup_nothing),
		live_test(waits_of_a_process_are_the_kernels),
		live_test(blame_names_the_culprits_processes),
	};
	int failed = live_main(on_every_kernel);

	/* In an emulator each start of cgperf takes seconds. */
	return slowdown() > 1 ? failed : failed + live_main(tests);
}
