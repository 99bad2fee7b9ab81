/*
 * `cgperf blame` on scenes with known answers. Other work on the machine changes how long the tasks
 * wait, so each answer comes from the kernel's own statistics of that very run.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "live/scene.h"

LIVE_TEST(totals_are_the_kernels_for_tasks_that_migrate)
{
	static const char *const names[] = { "a", "b", "c", "d", "e" };
	struct scene scene;

	make_cgroups(t, "a b c d e");
	watch(t, &scene, 1000,
	      "in=$DIR/a in=$DIR/b in=$DIR/c,work=3000,every=7000 in=$DIR/d,work=5000,every=11000 "
	      "in=$DIR/e,work=1000,every=3000");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		json_t *row = victim(t, &scene, names[i], scene.tasks[i].waited);

		assert_near(number(row, "waits"), scene.tasks[i].runs,
			    2 + TOTAL_MARGIN * scene.tasks[i].runs);
		assert_share(row, time_of(row, "unknown", NULL), 0);
	}
}

/* The victim is only ever preempted, and each of its waits spans turns of both hogs. */
LIVE_TEST(two_hogs_get_their_own_parts_and_a_cgroup_elsewhere_gets_none)
{
	struct scene scene;
	json_t *row;

	make_cgroups(t, "victim big small innocent");
	watch(t, &scene, 1500,
	      "in=$DIR/victim,cpu=$A in=$DIR/big,cpu=$A,nice=-7 in=$DIR/small,cpu=$A,nice=-3 "
	      "in=$DIR/innocent,cpu=$B");
	row = victim(t, &scene, "victim", scene.tasks[0].waited);
	assert_share(row, time_of(row, "neighbour", "big"), scene.tasks[1].ran);
	assert_share(row, time_of(row, "neighbour", "small"), scene.tasks[2].ran);
	assert_int_equal(time_of(row, "neighbour", "innocent"), 0);
}

LIVE_TEST(a_woken_worker_thread_waits_behind_a_real_time_task_that_is_gone)
{
	struct run *blame = blame_start(t, "");
	struct scene scene;
	json_t *row;

	make_cgroups(t, "victim gone");
	play(t, &scene, 1000,
	     "in=$DIR/victim,cpu=$A,thread,work=100,every=2000 "
	     "in=$DIR/gone,cpu=$A,fifo=1,work=30000,every=100000");
	assert_int_equal(rmdir(text(t, "%s/gone", t->dir)), 0);
	scene.rows = stat_stop(blame);

	/* The victim wakes within 2 ms of the start of each burst, and waits for the rest of it. */
	row = victim(t, &scene, "victim", scene.tasks[0].waited);
	assert_true(time_from_class(t, row, "neighbour", "gone", LONG_CLASS) >
		    150 * (int64_t)NS_PER_MS);
	assert_true(number(row, "max") > 25 * (int64_t)NS_PER_MS);
	assert_true(number(row_in(t, scene.rows, "gone"), "wait") <
		    time_of(row, "neighbour", "gone"));
}

LIVE_TEST(a_sidecar_is_a_neighbour_and_both_are_self_in_their_pod)
{
	struct run *blame = blame_start(t, ""), *turned = blame_start(t, "--culprits");
	struct run *stat = stat_start(t, "-A -e cpu-wait,cpu-wait-neighbours,cpu-wait-self,"
					 "cpu-wait-throttled,cpu-wait-idle,cpu-wait-unknown");
	const char *path = text(t, "%s/pod", t->tree);
	json_t *app, *pod, *rows;
	struct scene scene;

	make_cgroups(t, "pod/app pod/sidecar hog");
	play(t, &scene, 1000,
	     "in=$DIR/pod/app,cpu=$A in=$DIR/pod/sidecar,cpu=$A in=$DIR/hog,cpu=$A");
	scene.rows = stat_stop(blame);
	app = victim(t, &scene, "pod/app", scene.tasks[0].waited);
	pod = victim(t, &scene, "pod", scene.tasks[0].waited + scene.tasks[1].waited);
	assert_share(app, time_of(app, "neighbour", "pod/sidecar"), scene.tasks[1].ran);
	assert_share(pod, time_of(pod, "self", "pod"), scene.tasks[0].ran + scene.tasks[1].ran);
	assert_int_equal(time_of(pod, "neighbour", "pod/sidecar"), 0);

	rows = stat_stop(turned);
	assert_share(app, time_of(row_in(t, rows, "hog"), "neighbour", "pod/app"),
		     scene.tasks[2].ran);
	assert_int_equal(time_of(row_in(t, rows, "pod"), "neighbour", "pod/app"), 0);

	rows = stat_stop(stat);
	app = row_at(rows, path, text(t, "CPU%d", last_cpu()));
	assert_share(pod, value_of(app, "cpu-wait-self"), time_of(pod, "self", "pod"));
	assert_int_equal(value_of(app, "cpu-wait"), value_of(app, "cpu-wait-neighbours") +
							    value_of(app, "cpu-wait-self") +
							    value_of(app, "cpu-wait-throttled") +
							    value_of(app, "cpu-wait-idle") +
							    value_of(app, "cpu-wait-unknown"));
	assert_int_equal(value_of(row_at(rows, "[idle]", text(t, "CPU%d", last_cpu())), "cpu-wait"),
			 0);
}

LIVE_TEST(the_idle_task_never_waits_and_a_task_that_wakes_it_does)
{
	struct run *stat = stat_start(t, "-e cpu-wait");
	struct scene scene;
	json_t *row;

	make_cgroups(t, "a b");
	watch(t, &scene, 500,
	      "in=$DIR/a,cpu=$A,work=50,every=3000 in=$DIR/b,cpu=$A,work=50,every=7000");
	row = victim(t, &scene, "a", scene.tasks[0].waited);
	assert_int_equal(value_of(row_at(stat_stop(stat), "[idle]", "all"), "cpu-wait"), 0);
	assert_share(row, time_of(row, "unknown", NULL), 0);

	/* On a busy machine the CPU is never idle. */
	assert_true(time_of(row, "idle", NULL) ||
		    time_of(row, "neighbour", NULL) > 0.9 * number(row, "wait"));
}

/* Some of its switches fall between cgperf's first steps on that CPU. */
LIVE_TEST(a_cpu_that_switches_all_the_time_is_measured_from_the_start)
{
	struct run *stat;
	json_t *row;

	make_cgroups(t, "pair");
	start(t, "cgload pingpong $DIR/pair $DIR/pair %d 60000", last_cpu());
	run_ok(t, "sh -c 'until grep -q . $DIR/pair/cgroup.procs; do sleep 0.01; done'");
	stat = run_ok(t,
		      "taskset -c %d cgperf stat --format json --duration 500ms -G $TREE/pair "
		      "-e cpu-wait,context-switches",
		      first_cpu());
	row = row_in(t, rows_of(stat, stat->out), "pair");
	/* Each switch ends a wait, and no CPU wakes a task and switches to it in 50 ns. */
	assert_true(value_of(row, "context-switches") > 0);
	assert_true(value_of(row, "cpu-wait") > 50 * value_of(row, "context-switches"));
}

/* How long the intervals were in which it waited most of the time. A late cgperf joins some. */
static double starved_seconds(struct live *t, json_t *rows, const char *name)
{
	const char *path = text(t, "%s/%s", t->tree, name);
	json_t *row;
	double full = 0;
	size_t i;

	json_array_foreach(rows, i, row) {
		double seconds = json_number_value(json_object_get(row, "seconds"));

		if (strcmp(row_text(row, "cgroup"), path) != 0)
			continue;
		/* A wait is charged as it goes only once it has lasted 100 ms. */
		assert_true(number(row, "wait") / 1e9 < seconds + 0.2);
		full += number(row, "wait") / 1e9 > 0.7 * seconds ? seconds : 0;
	}
	return full;
}

/* Both victims are preempted and never woken. The real-time one gets no turn until the end. */
LIVE_TEST(a_starved_task_waits_in_every_interval_and_its_wait_is_whole)
{
	struct run *blame = blame_start(t, ""), *series = blame_start(t, "-I 500");
	struct scene scene;
	json_t *row, *intervals;

	make_cgroups(t, "starved hog light heavy");
	play(t, &scene, 2600,
	     "in=$DIR/light,cpu=$B,nice=19 in=$DIR/heavy,cpu=$B,nice=-5 "
	     "in=$DIR/starved,cpu=$A,fifo=1 in=$DIR/hog,cpu=$A,fifo=2");
	scene.rows = stat_stop(blame);
	intervals = stat_stop(series);
	victim(t, &scene, "light", scene.tasks[0].waited);
	row = victim(t, &scene, "starved", scene.tasks[2].waited);
	assert_true(number(row, "max") > 2200 * (int64_t)NS_PER_MS);
	assert_share(row, time_of(row, "neighbour", "hog"), scene.tasks[3].ran);
	assert_true(starved_seconds(t, intervals, "light") > 1.2);
	assert_true(starved_seconds(t, intervals, "starved") > 1.2);
}

/* 160 cgroups that all wait for each other are more pairs than a CPU's table has rows. */
LIVE_TEST(what_does_not_fit_while_cgperf_is_stopped_is_unknown)
{
	const char *tasks = "";
	int64_t waited = 0;
	struct scene scene;
	struct run *blame;

	for (int i = 0; i < MOST_TASKS; i++)
		tasks = text(t, "%s in=%s,cpu=$A,fifo=1,work=10,every=%d", tasks,
			     make_cgroup(t, "crowd/%d", i), 2000 + 7 * i);
	blame = blame_start(t, "");
	kill(blame->pid, SIGSTOP);
	play(t, &scene, 1000, tasks);
	kill(blame->pid, SIGCONT);
	scene.rows = stat_stop(blame);
	for (int i = 0; i < MOST_TASKS; i++) {
		assert_near(number(row_in(t, scene.rows, text(t, "crowd/%d", i)), "wait"),
			    scene.tasks[i].waited, TOTAL_MARGIN * scene.tasks[i].waited);
		waited += scene.tasks[i].waited;
	}
	assert_true(time_of(victim(t, &scene, "crowd", waited), "unknown", NULL) > 0);
}

/* The steady hog takes the CPU for a few milliseconds at a time, and the bursty one for 40. */
LIVE_TEST(the_sentence_names_the_cause_of_slow_requests)
{
	struct run *table = start(t, "cgperf blame -v --duration 1h -G $TREE/api");
	struct run *blame = blame_start(t, "");
	struct scene scene;
	int64_t stalled;
	json_t *row;

	await_text(table, &table->err, COUNTING);
	make_cgroups(t, "api steady bursty innocent");
	play(t, &scene, 1500,
	     "in=$DIR/api,cpu=$A,nice=-15,work=1000,every=4000 in=$DIR/steady,cpu=$A,nice=-15 "
	     "in=$DIR/bursty,cpu=$A,fifo=1,work=40000,every=300000 in=$DIR/innocent,cpu=$B");
	scene.rows = stat_stop(blame);
	kill(table->pid, SIGINT);
	finish(table, 0);

	row = victim(t, &scene, "api", scene.tasks[0].waited);
	assert_true(scene.tasks[0].p99 > 20 * (int64_t)NS_PER_MS);
	stalled = time_from_class(t, row, "neighbour", "bursty", LONG_CLASS);
	assert_true(stalled > 120 * (int64_t)NS_PER_MS);
	assert_int_equal(time_of(row, "neighbour", "innocent"), 0);
	*strchrnul(table->out, '\n') = '\0';
	assert_says(table, out, "/api waited ");
	assert_says(table, out, "waits over 10 ms");

	/* On a busy machine, other work can truly be the larger cause. */
	if (stalled > 0.55 * time_from_class(t, row, "neighbour", NULL, LONG_CLASS))
		assert_says(table, out, "/bursty");

	stalled = scene.tasks[0].p99;
	watch(t, &scene, 1000,
	      "in=$DIR/api,cpu=$A,nice=-15,work=1000,every=4000 in=$DIR/steady,cpu=$A,nice=-15");
	row = victim(t, &scene, "api", scene.tasks[0].waited);
	print_message("p99 of requests: %" PRId64 " ns, and %" PRId64 " without the bursts\n",
		      stalled, scene.tasks[0].p99);
	/* Stopping the cause cures them, unless other work or an emulator holds the requests up. */
	if (slowdown() == 1 && time_of(row, "neighbour", "steady") > 0.9 * number(row, "wait"))
		assert_true(scene.tasks[0].p99 < stalled / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(totals_are_the_kernels_for_tasks_that_migrate),
		live_test(two_hogs_get_their_own_parts_and_a_cgroup_elsewhere_gets_none),
		live_test(a_woken_worker_thread_waits_behind_a_real_time_task_that_is_gone),
		live_test(a_sidecar_is_a_neighbour_and_both_are_self_in_their_pod),
		live_test(the_idle_task_never_waits_and_a_task_that_wakes_it_does),
		live_test(a_cpu_that_switches_all_the_time_is_measured_from_the_start),
		live_test(what_does_not_fit_while_cgperf_is_stopped_is_unknown),
		live_test(a_starved_task_waits_in_every_interval_and_its_wait_is_whole),
		live_test(the_sentence_names_the_cause_of_slow_requests),
	};

	/* An emulator cannot wake so many tasks so often. The host's own run has this test. */
	if (getenv("GUEST_CGROUPS"))
		cmocka_set_skip_filter("what_does_not_fit_*");
	return live_main(tests);
}
