/* A running task that changes cgroup is split at the move, though it never switches. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "live/rows.h"

static const struct move {
	const char *mover;
	int threads;
} moves[] = { { "other", 1 }, { "self", 1 }, { "other", 4 }, { "self", 4 } };

/* Returns the largest error, in nanoseconds. */
static double try_moves(struct live *t, const char *read_via, int try)
{
	struct run *stat = stat_start(t, "-e cpu-clock --read-via %s", read_via);
	struct run *truth[ARRAY_SIZE(moves)];
	double worst = 0;
	json_t *rows;

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		truth[i] = run_ok(t, "cgmove %s %s 200 %d %s", make_cgroup(t, "%d/from%zu", try, i),
				  make_cgroup(t, "%d/to%zu", try, i), moves[i].threads,
				  moves[i].mover);
	rows = stat_stop(stat);

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		double from = value_of(row_in(t, rows, text(t, "%d/from%zu", try, i)), "cpu-clock");
		double to = value_of(row_in(t, rows, text(t, "%d/to%zu", try, i)), "cpu-clock");
		double before, after;

		assert_int_equal(sscanf(truth[i]->out, "%lf %lf", &before, &after), 2);
		print_message("%d thread(s) moved by %s: ran %.2f + %.2f ms, counted %.2f + %.2f\n",
			      moves[i].threads, moves[i].mover, before / 1e6, after / 1e6,
			      from / 1e6, to / 1e6);
		worst = fmax(worst, fmax(fabs(from - before), fabs(to - after)));
	}
	return worst;
}

/*
 * A busy host can hold a virtual CPU up at any point, and the workload's own clock leaves that time
 * out. So the best of three tries counts: a split that was not made is 200 ms off in each.
 */
static void check_moves(struct live *t, const char *read_via)
{
	double margin = (slowdown() > 1 ? 60 : 10) * NS_PER_MS, error = INFINITY;

	for (int try = 0; try < 3 && error > margin; try++)
		error = try_moves(t, read_via, try);
	assert_near(error, 0, margin);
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
