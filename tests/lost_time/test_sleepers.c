/* Very many sleeping threads, and the freezer of cgroup v1. These also run in guests. */
#include <signal.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/blocked.h"

static bool is_guest(void)
{
	return getenv("GUEST_CGROUPS");
}

/* A host gets as many as leave half of its pids free; a guest, as many as fit in its memory. */
static int most_threads(struct live *t)
{
	enum { WANTED = 100000, PAGES_EACH = 14 };
	int pids;

	if (is_guest())
		run_ok(t, "sh -c 'cd /proc/sys/kernel && echo 1000000 | tee pid_max >threads-max'");
	assert_int_equal(file_read_int(&pids, "/proc/sys/kernel/pid_max"), 0);
	return (int)MIN(MIN(WANTED, pids / 2), sysconf(_SC_AVPHYS_PAGES) / PAGES_EACH);
}

LIVE_TEST(one_hung_thread_is_charged_in_each_interval_among_very_many_idle_ones)
{
	int threads = most_threads(t);
	struct run *pool = start(t, "cglock idle %s %d", make_cgroup(t, "pool"), threads), *lock;

	print_message("%d threads\n", threads);
	await_text(pool, &pool->out, "idle");
	lock = start(t, "cglock flock /tmp/cgperf-test-%d %s %s 0", getpid(),
		     make_cgroup(t, "holder"), make_cgroup(t, "hung"));
	await_text(lock, &lock->out, "waiting");
	assert_each_interval(t, "hung", "blocked-lock", 1);
	assert_each_interval(t, "pool", "blocked-lock", 0);
	release(lock);
	finish(lock, 0);
}

static void set_v1_state(struct live *t, const char *dir, const char *state)
{
	run_ok(t,
	       "sh -c 'cd %s && until echo %s >freezer.state && grep -q %s freezer.state; do :; "
	       "done'",
	       dir, state, state);
}

/* Some of the threads are woken to be frozen, and some are frozen where they sleep. */
LIVE_TEST(the_v1_freezer_stops_threads)
{
	enum { THREADS = 5 + 1 };
	const char *mount = is_guest() ? "/run" : "/sys/fs/cgroup/freezer";
	const char *dir = text(t, "%s/cgperf-test-%d", mount, getpid());
	struct run *pool = start(t, "cglock idle %s %d", make_cgroup(t, "pool"), THREADS - 1),
		   *blame;
	struct utsname host;
	int64_t span;
	json_t *rows;
	int frozen;

	if (is_guest())
		run_ok(t, "mount -t cgroup -o freezer cgroup %s", mount);
	if (access(text(t, "%s/tasks", mount), F_OK))
		skip();
	await_text(pool, &pool->out, "idle");
	run_ok(t, "sh -c 'mkdir %s && echo %d >%s/cgroup.procs'", dir, pool->pid, dir);
	set_v1_state(t, dir, "FROZEN");
	usleep(100000);
	blame = blame_start(t, "--for all");
	usleep(slowdown() > 1 ? 4000000 : 700000);
	rows = stat_stop(blame);
	frozen = atoi(
		run_ok(t, "sh -c 'cat /proc/%d/task/*/stat | grep -c \") D \"'", pool->pid)->out);
	set_v1_state(t, dir, "THAWED");
	kill(pool->pid, SIGKILL);
	finish(pool, ANY_STATUS);
	run_ok(t, "rmdir %s", dir);
	span = span_of(row_in(t, rows, "pool"));
	/* Before Linux 6.1 those on futexes and on a Unix socket stay asleep until they are woken.
	 */
	assert_int_equal(uname(&host), 0);
	assert_in_range(frozen, strverscmp(host.release, "6.1") < 0 ? THREADS - 3 : THREADS,
			THREADS);
	assert_blocked(t, rows, "pool", "frozen", NULL, span * frozen);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(the_v1_freezer_stops_threads),
		live_test(one_hung_thread_is_charged_in_each_interval_among_very_many_idle_ones),
	};

	return live_main(tests);
}
