/* Time blocked on locks, in the kernel, or stopped, against the workloads' own clocks. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "live/blocked.h"

static struct run *contend(struct live *t, const char *kind, int ms)
{
	struct run *run =
		start(t, "cglock %s /tmp/cgperf-test-%d-%s %s %s %d", kind, getpid(), kind,
		      make_cgroup(t, "holders/%s", kind), make_cgroup(t, "%s", kind), ms);

	await_text(run, &run->out, "waiting");
	return run;
}

LIVE_TEST(each_kind_of_lock_names_its_holder)
{
	static const char *const kinds[] = { "flock", "posix", "ofd", "pi", "robust", "mutex" };
	struct run *blame = blame_start(t, "--for all"), *runs[ARRAY_SIZE(kinds)];
	int64_t slept[ARRAY_SIZE(kinds)];
	json_t *rows;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		runs[i] = contend(t, kinds[i], 400);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		release(runs[i]);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		slept[i] = slept_by(runs[i]);
	rows = stat_stop(blame);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		assert_blocked(t, rows, kinds[i], "lock",
			       strcmp(kinds[i], "mutex") ? text(t, "holders/%s", kinds[i])
							 : "mutex",
			       slept[i]);
	assert_idle(t, rows, "holders", slept[0]);
}

LIVE_TEST(a_lock_that_is_never_given_up_is_charged_in_each_interval)
{
	struct run *lock = contend(t, "flock", 0);

	assert_each_interval(t, "flock", "blocked-lock", 1);
	release(lock);
	finish(lock, 0);
}

LIVE_TEST(an_uninterruptible_sleep_is_the_kernels)
{
	struct run *blame = blame_start(t, "--for all"), *run = contend(t, "vfork", 1000);
	int64_t slept;

	release(run);
	slept = slept_by(run);
	assert_blocked(t, stat_stop(blame), "vfork", "kernel", NULL, slept);
}

static struct run *start_pool(struct live *t, const char *name, int threads)
{
	struct run *run = start(t, "cglock idle %s %d", make_cgroup(t, "%s", name), threads);

	await_text(run, &run->out, "idle");
	return run;
}

LIVE_TEST(a_pool_on_futexes_pipes_and_timers_is_idle)
{
	struct run *blame;
	json_t *rows;

	start_pool(t, "before", 50);
	blame = blame_start(t, "--for all");
	start_pool(t, "after", 50);
	usleep(500000);
	rows = stat_stop(blame);
	assert_idle(t, rows, "before", 500 * NS_PER_MS);
	assert_idle(t, rows, "after", 25 * NS_PER_SEC);
}

/* Stopping and going on take a while, so the truth lies between two times. */
static void check_stop(struct live *t, void (*set)(struct live *, struct run *, bool),
		       const char *kind, const char *holder)
{
	enum { THREADS = 5 + 1 };
	struct run *pool = start_pool(t, "pod/app", THREADS - 1);
	struct run *blame = blame_start(t, "--for all");
	uint64_t times[4];
	json_t *rows;

	times[0] = now_ns();
	set(t, pool, true);
	times[1] = now_ns();
	usleep(500000);
	times[2] = now_ns();
	set(t, pool, false);
	times[3] = now_ns();
	usleep(100000);
	rows = stat_stop(blame);
	assert_in_range(blocked_time(t, rows, "pod/app", kind, holder),
			THREADS * (times[2] - times[1]) * (1 - BLOCKED_MARGIN),
			THREADS * (times[3] - times[0]) * (1 + BLOCKED_MARGIN));
	set(t, pool, true);
	assert_each_interval(t, "pod/app", "blocked-stopped", THREADS);
	set(t, pool, false);
}

static void freeze_parent(struct live *t, struct run *pool, bool on)
{
	(void)pool;
	set_frozen(t, "pod", on);
}

static void stop_by_signal(struct live *t, struct run *pool, bool on)
{
	assert_int_equal(kill(pool->pid, on ? SIGSTOP : SIGCONT), 0);
	if (on)
		run_ok(t,
		       "sh -c 'while grep -h ^State /proc/%d/task/*/status | grep -qv stop; do :; "
		       "done'",
		       pool->pid);
}

LIVE_TEST(frozen_threads_name_the_cgroup_to_thaw)
{
	check_stop(t, freeze_parent, "frozen", "pod");
}

LIVE_TEST(threads_that_a_signal_stopped_are_charged)
{
	check_stop(t, stop_by_signal, "signal", NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(each_kind_of_lock_names_its_holder),
		live_test(a_lock_that_is_never_given_up_is_charged_in_each_interval),
		live_test(an_uninterruptible_sleep_is_the_kernels),
		live_test(a_pool_on_futexes_pipes_and_timers_is_idle),
		live_test(frozen_threads_name_the_cgroup_to_thaw),
		live_test(threads_that_a_signal_stopped_are_charged),
	};

	return live_main(tests);
}
