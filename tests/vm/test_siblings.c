/* sibling-time in a guest whose CPUs 0 and 1 are the threads of one core. */
#include "live/scene.h"
#include "vm/guest.h"

#define POINTS_3 0.03

/* Only where time is virtual does a task work for just as long as it was told to. */
static bool keeps_to_schedule(void)
{
	return getenv("GUEST_PMU");
}

static json_t *victim_of(struct live *t, const json_t *rows, const char *name)
{
	json_t *row = row_in(t, rows, name);

	assert_status(row, "ok");
	return row;
}

/* The victim has its thread all the time, so it is beside each neighbour whenever that runs. */
static void assert_beside(struct live *t, const json_t *blamed, const json_t *counted,
			  const char *name, double scheduled)
{
	double whole = (double)value_of(row_at(counted, text(t, "%s/victim", t->tree), "CPU0"),
					"cpu-clock");
	json_t *own = row_at(counted, text(t, "%s/%s", t->tree, name), "CPU1");
	double share = (double)time_of(victim_of(t, blamed, "victim"), "sibling", name) / whole;

	print_message("beside %s for %.1f%%\n", name, 100 * share);
	assert_near(share, (double)value_of(own, "cpu-clock") / whole, POINTS_3);
	assert_near(share, (double)value_of(own, "sibling-time") / whole, POINTS_3);
	assert_near(share, (double)time_of(victim_of(t, blamed, name), "sibling", "victim") / whole,
		    0.001);
	if (keeps_to_schedule())
		assert_near(share, scheduled, POINTS_3);
}

LIVE_TEST(exposure_follows_a_known_schedule)
{
	struct run *blame = blame_start(t, "--for sibling"),
		   *stat = stat_start(t, "-A -e cpu-clock,sibling-time");
	struct run *victim, *neighbours;
	json_t *blamed, *counted;

	make_cgroups(t, "victim often seldom far");
	write_file(t, "-1", "/proc/sys/kernel/sched_rt_runtime_us");
	victim = start(t, "cgwait 3000 in=$DIR/victim,cpu=0,fifo=1 %s",
		       last_cpu() > 1 ? "in=$DIR/far,cpu=2" : "");
	run_ok(t, "taskset -c 1 sh -c 'until grep -q . $DIR/victim/cgroup.procs; do :; done'");
	neighbours = start(
		t, "taskset -c 1 cgwait 3000 in=$DIR/often,cpu=1,fifo=1,work=400000,every=1000000 "
		   "in=$DIR/seldom,cpu=1,fifo=1,work=300000,every=1500000");
	finish(victim, 0);
	finish(neighbours, 0);
	blamed = stat_stop(blame);
	counted = stat_stop(stat);
	assert_beside(t, blamed, counted, "often", 0.4);
	assert_beside(t, blamed, counted, "seldom", 0.2);
	assert_int_equal(time_of(victim_of(t, blamed, "victim"), "sibling", "far"), 0);
	assert_int_equal(!strstr(blame->err, "virtual machine"), keeps_to_schedule());
}

LIVE_TEST(half_a_core_gives_no_figure)
{
	struct run *stat =
		run_ok(t, "cgperf stat -C 0 -e cs,sibling-time --duration 10ms --format json");

	assert_status(event_of(row_at(rows_of(stat, stat->out), "[idle]", NULL), "sibling-time"),
		      "not-supported");
	assert_says(stat, err, "both threads");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(exposure_follows_a_known_schedule),
		live_test(half_a_core_gives_no_figure),
	};

	return guest_main(tests);
}
