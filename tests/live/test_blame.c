/*
 * `cgperf blame` on scenes with known answers. Other work on the machine changes how long the tasks
 * wait, so each answer comes from the kernel's own statistics of that very run.
 */
#include <inttypes.h>
#include <mntent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/rows.h"

#define TOTAL_MARGIN 0.015
#define SHARE_MARGIN 0.05

enum { MOST_TASKS = 160, LONG_CLASS = 2 };

/* A line of cgwait's output. */
struct truth {
	int64_t waited, runs, ran, median, p99, worst, throttled;
};

struct scene {
	struct truth tasks[MOST_TASKS];
	json_t *rows;
};

/* In `tasks`, $A and $B are two CPUs. */
static void play(struct live *t, struct scene *scene, int ms, const char *tasks)
{
	struct truth *task = scene->tasks;

	*scene = (struct scene){ 0 };
	if (first_cpu() == last_cpu()) {
		print_message("needs two CPUs\n");
		skip();
	}
	if (strstr(tasks, "fifo=") && finish(start(t, "cgwait 0 fifo=1"), ANY_STATUS)->status) {
		print_message("real-time tasks are not allowed here\n");
		skip();
	}
	setenv("A", text(t, "%d", last_cpu()), 1);
	setenv("B", text(t, "%d", first_cpu()), 1);
	for (char **line = split(t, run_ok(t, "cgwait %d %s", ms, tasks)->out, '\n'); *line;
	     line++, task++)
		assert_int_equal(sscanf(*line,
					"%" SCNd64 "%" SCNd64 "%" SCNd64 "%" SCNd64 "%" SCNd64
					"%" SCNd64 "%" SCNd64,
					&task->waited, &task->runs, &task->ran, &task->median,
					&task->p99, &task->worst, &task->throttled),
				 7);
}

static struct run *blame_start(struct live *t, const char *options)
{
	struct run *run = start(
		t, "cgperf blame -v --format json --duration 1h -G $TREE --depth 9 %s", options);

	await_text(run, &run->err, COUNTING);
	return run;
}

static void watch(struct live *t, struct scene *scene, int ms, const char *tasks)
{
	struct run *blame = blame_start(t, "");

	play(t, scene, ms, tasks);
	scene->rows = stat_stop(blame);
}

static void make_cgroups(struct live *t, const char *names)
{
	for (char **name = split(t, names, ' '); *name; name++)
		make_cgroup(t, "%s", *name);
}

static int64_t number(const json_t *object, const char *key)
{
	assert_true(json_is_integer(json_object_get(object, key)));
	return json_integer_value(json_object_get(object, key));
}

/* name is below the subtree; NULL takes every cause of the kind. */
static int64_t time_from_class(struct live *t, const json_t *row, const char *kind,
			       const char *name, size_t first)
{
	int64_t ns = 0;
	json_t *cause;
	size_t i;

	json_array_foreach(json_object_get(row, "causes") ?: json_object_get(row, "victims"), i,
			   cause) {
		const char *path = json_string_value(json_object_get(cause, "cgroup"));

		if (strcmp(row_text(cause, "kind"), kind) != 0 ||
		    (name && (!path || strcmp(path, text(t, "%s/%s", t->tree, name)) != 0)))
			continue;
		for (size_t class = first; class < 4; class ++)
			ns += json_integer_value(
				json_array_get(json_object_get(cause, "by_length"), class));
	}
	return ns;
}

#define time_of(row, kind, name) time_from_class(t, row, kind, name, 0)
#define assert_share(row, ns, wanted)                                                           \
	assert_near((double)(ns) / number(row, "wait"), (double)(wanted) / number(row, "wait"), \
		    SHARE_MARGIN)

/* Returns the row, once its total has proved right and its causes add up to it. */
static json_t *victim(struct live *t, const struct scene *scene, const char *name, int64_t waited)
{
	json_t *row = row_in(t, scene->rows, name), *cause;
	int64_t sum = 0, last = INT64_MAX;
	size_t i;

	print_message("%s: %+.3f%% against run_delay; %s\n", name,
		      100.0 * (double)(number(row, "wait") - waited) / (double)waited,
		      (char *)keep(t, json_dumps(json_object_get(row, "causes"), JSON_COMPACT)));
	assert_string_equal(row_text(row, "status"), "ok");
	assert_near(number(row, "wait"), waited, TOTAL_MARGIN * waited);
	json_array_foreach(json_object_get(row, "causes"), i, cause) {
		assert_true(number(cause, "wait") <= last);
		sum += last = number(cause, "wait");
	}
	assert_int_equal(sum, number(row, "wait"));
	assert_true(number(row, "p50") <= number(row, "p99") &&
		    number(row, "p99") <= number(row, "max"));
	return row;
}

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

/* The cpu controller's directory for the subtree, if that is not the subtree's own. */
static char *v1_dir;

static int remove_limits(void **state)
{
	static const char *const dirs[] = { "/pod/app", "/pod", "" };
	int ret = live_teardown(state);

	for (size_t i = 0; v1_dir && i < ARRAY_SIZE(dirs); i++) {
		char *dir = xasprintf("%s%s", v1_dir, dirs[i]);

		rmdir(dir);
		free(dir);
	}
	unsetenv("CPU_STAT");
	free(v1_dir);
	v1_dir = NULL;
	return ret;
}

/* Makes pod/app, and limits one of the two. Returns that one's directory, and sets $LIMIT for
 * cgwait. */
static const char *limit(struct live *t, const char *name, int percent)
{
	FILE *mounts = setmntent("/proc/mounts", "re");

	for (struct mntent *entry; !v1_dir && (entry = getmntent(mounts));)
		if (!strcmp(entry->mnt_type, "cgroup") && hasmntopt(entry, "cpu"))
			v1_dir = xasprintf("%s%s", entry->mnt_dir, t->tree);
	endmntent(mounts);
	make_cgroups(t, "pod/app");
	setenv("LIMIT", v1_dir ? text(t, ",limit=%s/pod/app", v1_dir) : "", 1);
	if (v1_dir) {
		run_ok(t, "sh -c 'mkdir -p %s/pod/app && echo %d000 >%s/%s/cpu.cfs_quota_us'",
		       v1_dir, percent, v1_dir, name);
		/* Or other work on the machine could keep it from reaching its limit. */
		run_ok(t, "echo 16384 >%s/cpu.shares", v1_dir);
		return text(t, "%s/%s", v1_dir, name);
	}
	/* Only a guest's root is ours to change. */
	if (getenv("GUEST_CGROUPS"))
		run_ok(t, "echo +cpu >%s/cgroup.subtree_control", t->mount);
	run_ok(t,
	       "sh -c 'cd $DIR && echo +cpu >cgroup.subtree_control && "
	       "echo +cpu >pod/cgroup.subtree_control && echo %d000 >%s/cpu.max'",
	       percent, name);
	run_ok(t, "echo 1600 >$DIR/cpu.weight");
	return text(t, "%s/%s", t->dir, name);
}

/*
 * The kernel's throttled time of these tasks that is nearest to ours. A cgroup can be throttled
 * once more as its last task ends, and that task may or may not wait through it, so the truth is
 * within a range.
 */
static int64_t throttled_ns(struct live *t, const struct truth *tasks, int count, int64_t ours)
{
	const char *key = v1_dir ? "throttled_time" : "throttled_usec";
	const char *line = strstr(keep(t, file_read("%s", getenv("CPU_STAT"))), key);
	int64_t unit = v1_dir ? 1 : 1000, least = 0, most;

	assert_non_null(line);
	for (int i = 0; i < count; i++)
		least += tasks[i].throttled * unit;
	most = strtoll(line + strlen(key), NULL, 10) * unit * count;
	print_message("throttled for %" PRId64 " ns; the kernel has %" PRId64 " to %" PRId64 "\n",
		      ours, least, most);
	assert_true(least > 0);
	return MAX(least, MIN(ours, most));
}

LIVE_TEST(a_parents_limit_is_not_taken_for_the_hog_that_ran_meanwhile)
{
	struct scene scene;
	int64_t ours;
	json_t *row;

	setenv("CPU_STAT", text(t, "%s/cpu.stat", limit(t, "pod", 10)), 1);
	make_cgroups(t, "hog");
	watch(t, &scene, 1500, "in=$DIR/pod/app,cpu=$A$LIMIT in=$DIR/hog,cpu=$A,nice=10");
	row = victim(t, &scene, "pod/app", scene.tasks[0].waited);
	ours = time_of(row, "throttled", "pod");
	assert_share(row, ours, throttled_ns(t, scene.tasks, 1, ours));
	assert_int_equal(time_of(row, "throttled", "pod/app"), 0);
}

/* The quota is spent before most of the tasks have had a turn. */
LIVE_TEST(a_wait_through_several_periods_of_a_limit_is_throttled_in_each)
{
	enum { TASKS = 10 };
	int64_t waited = 0, ours;
	const char *tasks = "";
	struct scene scene;
	json_t *row;

	setenv("CPU_STAT", text(t, "%s/cpu.stat", limit(t, "pod/app", 15)), 1);
	make_cgroups(t, "hog");
	for (int i = 0; i < TASKS; i++)
		tasks = text(t, "%s in=$DIR/pod/app,cpu=$A$LIMIT", tasks);
	watch(t, &scene, 1500, text(t, "%s in=$DIR/hog,cpu=$A,nice=10", tasks));
	for (int i = 0; i < TASKS; i++)
		waited += scene.tasks[i].waited;
	row = victim(t, &scene, "pod/app", waited);
	ours = time_of(row, "throttled", "pod/app");
	assert_share(row, ours, throttled_ns(t, scene.tasks, TASKS, ours));
}

/* The second task wakes now inside a throttling and now outside one. */
LIVE_TEST(a_task_that_wakes_in_a_throttled_cgroup_waits_for_its_limit)
{
	/* It sleeps for the first 0 to 7 ms of each of the 15 throttlings. */
	const int64_t asleep = 15 * (int64_t)3500000;
	struct scene scene;
	int64_t ours;
	json_t *row;

	setenv("CPU_STAT", text(t, "%s/cpu.stat", limit(t, "pod/app", 20)), 1);
	make_cgroups(t, "hog");
	watch(t, &scene, 1500,
	      "in=$DIR/pod/app,cpu=$A$LIMIT in=$DIR/pod/app,cpu=$A,work=100,every=7000$LIMIT "
	      "in=$DIR/hog,cpu=$A,nice=10");
	row = victim(t, &scene, "pod/app", scene.tasks[0].waited + scene.tasks[1].waited);
	ours = time_of(row, "throttled", "pod/app");
	assert_share(row, ours, 2 * throttled_ns(t, scene.tasks, 1, (ours + asleep) / 2) - asleep);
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
		cmocka_unit_test_setup_teardown(
			a_parents_limit_is_not_taken_for_the_hog_that_ran_meanwhile, live_setup,
			remove_limits),
		cmocka_unit_test_setup_teardown(
			a_task_that_wakes_in_a_throttled_cgroup_waits_for_its_limit, live_setup,
			remove_limits),
		cmocka_unit_test_setup_teardown(
			a_wait_through_several_periods_of_a_limit_is_throttled_in_each, live_setup,
			remove_limits),
		live_test(the_sentence_names_the_cause_of_slow_requests),
	};

	/* An emulator cannot wake so many tasks so often. The host's own run has this test. */
	if (getenv("GUEST_CGROUPS"))
		cmocka_set_skip_filter("what_does_not_fit_*");
	return live_main(tests);
}
