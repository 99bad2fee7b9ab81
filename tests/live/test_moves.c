/* A running task that changes cgroup is split at the move, though it never switches. */
#include <stdio.h>

#include "base/clock.h"
#include "live/rows.h"

static const struct move {
	const char *mover;
	int threads;
} moves[] = { { "other", 1 }, { "self", 1 }, { "other", 4 }, { "self", 4 } };

static void check_moves(struct live *t, const char *read_via)
{
	/* An emulated CPU can be held up for long between the move and the workload's reading. */
	double margin = (slowdown() > 1 ? 60 : 10) * NS_PER_MS;
	struct run *stat = stat_start(t, "-e cpu-clock --read-via %s", read_via);
	struct run *truth[ARRAY_SIZE(moves)];
	json_t *rows;

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		truth[i] = run_ok(t, "cgmove %s %s 200 %d %s", make_cgroup(t, "from%zu", i),
				  make_cgroup(t, "to%zu", i), moves[i].threads, moves[i].mover);
	rows = stat_stop(stat);

	for (size_t i = 0; i < ARRAY_SIZE(moves); i++) {
		double from = value_of(row_in(t, rows, text(t, "from%zu", i)), "cpu-clock");
		double to = value_of(row_in(t, rows, text(t, "to%zu", i)), "cpu-clock");
		double before, after;

		assert_int_equal(sscanf(truth[i]->out, "%lf %lf", &before, &after), 2);
		print_message("%d thread(s) moved by %s: ran %.2f + %.2f ms, counted %.2f + %.2f\n",
			      moves[i].threads, moves[i].mover, before / 1e6, after / 1e6,
			      from / 1e6, to / 1e6);
		assert_near(from, before, margin);
		assert_near(to, after, margin);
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
