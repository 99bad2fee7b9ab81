/* Real programs, and whether removing the culprit that is named cures its victim. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/blocked.h"
#include "live/controllers.h"

static const char *scratch_path(struct live *t, const char *name)
{
	return text(t, "/tmp/cgperf-test-%d-%s", getpid(), name);
}

static void start_redis(struct live *t, const char *name)
{
	struct run *run;

	make_controlled(t, name);
	run = start_in(t, name, "redis-server --port 0 --unixsocket %s --save ''",
		       scratch_path(t, name));
	await_text(run, &run->out, "eady to accept");
	set_quota(t, name, 1000, 50000);
}

/* Up to a constant, the time for which a pinned thread has neither run nor been queued. */
static int64_t asleep_ns(struct live *t, pid_t pid)
{
	char *line = keep(t, file_read("/proc/%d/schedstat", pid));
	int64_t ran, queued;

	assert_int_equal(sscanf(line, "%" SCNd64 "%" SCNd64, &ran, &queued), 2);
	return (int64_t)now_ns() - ran - queued;
}

static double requests_per_second(struct live *t, const char *server)
{
	struct run *run = run_ok(t, "redis-benchmark -s %s -c 1 -t get -n 4000 --csv",
				 scratch_path(t, server));

	return strtod(strstr(run->out, "\"GET\",\"") + strlen("\"GET\",\""), NULL);
}

LIVE_TEST(a_client_waits_for_its_throttled_redis_and_not_for_another)
{
	struct run *client, *blame;
	double throttled;
	int64_t slept;
	json_t *rows;

	start_redis(t, "db");
	start_redis(t, "other");
	make_controlled(t, "client");
	start(t, "redis-benchmark -s %s -c 1 -t get -l -q", scratch_path(t, "other"));
	client = start_in(t, "client",
			  "taskset -c %d redis-benchmark -s %s -c 1 -t get -n 1000000000 -q",
			  last_cpu(), scratch_path(t, "db"));
	await_text(client, &client->out, "rps");
	blame = blame_start(t, "--for all");
	slept = -asleep_ns(t, client->pid);
	sleep(3);
	slept += asleep_ns(t, client->pid);
	rows = stat_stop(blame);
	assert_blocked(t, rows, "client", "reply", "db", slept);
	assert_idle(t, rows, "db", slept);
	kill(client->pid, SIGKILL);
	throttled = requests_per_second(t, "db");
	set_quota(t, "other", 0, 50000);
	assert_true(requests_per_second(t, "db") < 2 * throttled);
	set_quota(t, "db", 0, 50000);
	assert_true(requests_per_second(t, "db") > 2 * throttled);
	run_ok(t, "rm %s %s", scratch_path(t, "db"), scratch_path(t, "other"));
}

static struct run *hold(struct live *t, const char *name, const char *file)
{
	struct run *run;

	make_controlled(t, name);
	run = start_in(t, name, "flock -F %s sh -c 'echo held; exec sleep 600'",
		       scratch_path(t, file));
	await_text(run, &run->out, "held");
	return run;
}

static bool is_blocked_on(struct live *t, const char *name, const char *kind, const char *other)
{
	struct run *blame = blame_start(t, "--for all");

	usleep(200000);
	return blocked_time(t, stat_stop(blame), name, kind, other) > 100 * (int64_t)NS_PER_MS;
}

LIVE_TEST(ending_the_holder_that_is_named_frees_the_waiter)
{
	struct run *holder = hold(t, "holder", "wanted"), *other = hold(t, "other", "unwanted");
	struct run *waiter;

	make_controlled(t, "waiter");
	waiter = start_in(t, "waiter", "flock %s rm %s %s", scratch_path(t, "wanted"),
			  scratch_path(t, "wanted"), scratch_path(t, "unwanted"));
	assert_true(is_blocked_on(t, "waiter", "lock", "holder"));
	kill(other->pid, SIGKILL);
	assert_true(is_blocked_on(t, "waiter", "lock", "holder"));
	kill(holder->pid, SIGKILL);
	finish(waiter, 0);
}

LIVE_TEST(thawing_the_cgroup_that_is_named_lets_the_task_run)
{
	make_controlled(t, "pod/app");
	start_in(t, "pod/app", "sleep 600");
	set_frozen(t, "pod/app", true);
	set_frozen(t, "pod", true);
	assert_true(is_blocked_on(t, "pod/app", "frozen", "pod"));
	run_ok(t, "sh -c 'echo 0 >$DIR/pod/app/cgroup.freeze'");
	assert_true(is_blocked_on(t, "pod/app", "frozen", "pod"));
	set_frozen(t, "pod", false);
	assert_false(is_blocked_on(t, "pod/app", "frozen", NULL));
}

/* One copy starts before the counting and one after. */
static void check_pool(struct live *t, const char *command)
{
	struct run *pool, *stat;
	json_t *rows, *row;
	size_t i;

	make_controlled(t, "pool");
	pool = start_in(t, "pool", "%s", command);
	await_text(pool, &pool->out, "idle");
	stat = stat_start(
		t, "-I 500 -e blocked-reply,blocked-lock,blocked-stopped -G $TREE/pool --depth 0");
	pool = start_in(t, "pool", "%s", command);
	await_text(pool, &pool->out, "idle");
	sleep(2);
	rows = stat_stop(stat);
	json_array_foreach(rows, i, row)
		if (i + 3 >= json_array_size(rows))
			assert_near(value_of(row, "blocked-reply") + value_of(row, "blocked-lock") +
					    value_of(row, "blocked-stopped"),
				    0, BYSTANDER_MARGIN * 500 * NS_PER_MS);
	assert_true(json_array_size(rows) >= 4);
}

LIVE_TEST(idle_go_threads_and_their_pooled_connection_lose_nothing)
{
	run_ok(t, "go build -o %s tests/lost_time/idle_pool.go", scratch_path(t, "go"));
	check_pool(t, scratch_path(t, "go"));
	unlink(scratch_path(t, "go"));
}

/* Returns how long it says that it waited. */
static int64_t step_client(struct run *client, const char *path)
{
	release(client);
	await_text(client, &client->out, path);
	return atoll(strstr(client->out, path) + strlen(path));
}

/* It cancels a download, which gets no answer. Its next request is believed all the same. */
LIVE_TEST(an_http2_client_that_has_the_last_word_is_idle)
{
	const char *program = scratch_path(t, "http2");
	struct run *server, *client, *blame;
	int64_t waited;

	run_ok(t, "go build -o %s tests/lost_time/http2.go", program);
	make_controlled(t, "server");
	make_controlled(t, "client");
	server = start_in(t, "server", "%s", program);
	await_text(server, &server->out, "\n");
	client = start_in(t, "client", "%s %s", program, address_of(t, server));
	await_text(client, &client->out, "ready");
	unlink(program);
	blame = blame_start(t, "--for all");
	waited = step_client(client, "/endless");
	sleep(2);
	waited += step_client(client, "/slow");
	usleep(500000);
	assert_blocked(t, stat_stop(blame), "client", "reply", "server", waited);
}

LIVE_TEST(idle_java_threads_lose_nothing)
{
	check_pool(t, "java tests/lost_time/IdlePool.java");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		controlled_test(a_client_waits_for_its_throttled_redis_and_not_for_another),
		controlled_test(ending_the_holder_that_is_named_frees_the_waiter),
		controlled_test(thawing_the_cgroup_that_is_named_lets_the_task_run),
		controlled_test(idle_go_threads_and_their_pooled_connection_lose_nothing),
		controlled_test(an_http2_client_that_has_the_last_word_is_idle),
		controlled_test(idle_java_threads_lose_nothing),
	};

	return live_main(tests);
}
