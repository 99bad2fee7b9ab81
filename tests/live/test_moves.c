/* A running task that changes cgroup is split at the move, though it never switches. */
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "live/rows.h"

static const struct move {
	const char *mover;
	int threads;
} moves[] = { { "other", 1 }, { "self", 1 }, { "other", 4 }, { "self", 4 } };

/* How long the host has kept this virtual machine's CPUs from it. */
static int64_t stolen_ns(struct live *t)
{
	long long ticks = 0;

	assert_int_equal(sscanf(keep(t, file_read("/proc/stat")),
				"cpu %*d %*d %*d %*d %*d %*d %*d %lld", &ticks),
			 1);
	return ticks * (int64_t)NS_PER_SEC / sysconf(_SC_CLK_TCK);
}

/*
 * The split is late by cgperf's wake-up latency, so it runs as a real-time task, and only the host
 * can hold it up. A split that was not made is up to 200 ms off.
 */
static void check_moves(struct live *t, const char *read_via)
{
	struct run *stat = stat_start(t, "-e cpu-clock --read-via %s", read_via);
	struct run *truth[ARRAY_SIZE(moves)];
	int64_t margins[ARRAY_SIZE(moves)];
	json_t *rows;

	assert_int_equal(sched_setscheduler(stat->pid, SCHED_FIFO,
					    &(struct sched_param){ .sched_priority = 2 }),
			 0);
	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		int64_t stolen = stolen_ns(t);

		truth[i] = run_ok(t, "cgmove %s %s 200 %d %s", make_cgroup(t, "from%zu", i),
				  make_cgroup(t, "to%zu", i), moves[i].threads, moves[i].mover);
		margins[i] =
			(slowdown() > 1 ? 60 : 10) * (int64_t)NS_PER_MS + stolen_ns(t) - stolen;
	}
	rows = stat_stop(stat);

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		int64_t before, after;

		assert_int_equal(sscanf(truth[i]->out, "%" SCNd64 " %" SCNd64, &before, &after), 2);
		assert_count(row_in(t, rows, text(t, "from%zu", i)), "cpu-clock",
			     before - margins[i], before + margins[i]);
		assert_count(row_in(t, rows, text(t, "to%zu", i)), "cpu-clock", after - margins[i],
			     after + margins[i]);
	}
}

LIVE_TEST(a_moved_task_is_split_at_the_move)
{
	check_moves(t, "auto");
}

LIVE_TEST(a_moved_task_is_split_through_the_helper)
{
	check_moves(t, "helper");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(a_moved_task_is_split_at_the_move),
		live_test(a_moved_task_is_split_through_the_helper),
	};

	return live_main(tests);
}
