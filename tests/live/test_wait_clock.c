/* Waits against the workloads' own clocks, where the kernel's run_delay can be wrong. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "live/scene.h"

/* The one guest with a single CPU counts instructions, and takes long over a busy second. */
static int length_ms(int ms)
{
	return first_cpu() == last_cpu() ? ms / 5 : ms;
}

static void check_naps(struct live *t, json_t *rows, const char *name, const struct run *nap)
{
	json_t *row = row_in(t, rows, name);
	int64_t lost, longest;

	assert_int_equal(sscanf(nap->out, "%" SCNd64 "%" SCNd64, &lost, &longest), 2);
	print_message("%s: waited %" PRId64 " ns of %" PRId64 ", and at most %" PRId64
		      " of %" PRId64 "\n",
		      name, number(row, "wait"), lost, number(row, "max"), longest);
	assert_string_equal(row_text(row, "status"), "ok");
	/* The rest of what they lost is timers that fired late, and stolen time. */
	assert_in_range(number(row, "wait"), slowdown() > 1 ? lost / 4 : lost / 2,
			lost + lost / 20);
	assert_in_range(number(row, "max"), 1, longest + 10 * NS_PER_MS);
}

/* Linux 6.12 leaves a task that overran its share queued as it sleeps, and migrates it meanwhile.
 */
LIVE_TEST(sleep_is_no_wait_on_busy_cpus)
{
	struct run *blame = blame_start(t, ""), *busy, *sleepy;
	json_t *rows;

	make_cgroups(t, "busy sleepy");
	busy = start(t, "cgnap $DIR/busy 3 8 8 %d", length_ms(2500));
	sleepy = run_ok(t, "cgnap $DIR/sleepy 24 10 %d %d", length_ms(400), length_ms(2500));
	finish(busy, 0);
	rows = stat_stop(blame);
	check_naps(t, rows, "sleepy", sleepy);
	check_naps(t, rows, "busy", busy);
}

/* It runs for a tenth of the time. */
LIVE_TEST(a_deadline_task_waits_for_its_own_budget_and_not_for_the_hog)
{
	int ms = length_ms(1000);
	struct scene scene;
	json_t *row;

	make_cgroups(t, "deadline hog");
	watch(t, &scene, ms, "in=$DIR/hog in=$DIR/hog in=$DIR/deadline,budget=10000");
	row = victim(t, &scene, "deadline", scene.tasks[2].waited);
	/* Time that the host steals from it is paid back in waiting, which lengthens the scene. */
	assert_in_range(
		number(row, "wait"), (uint64_t)((0.9 * ms - 120) * NS_PER_MS),
		(uint64_t)(json_number_value(json_object_get(row, "seconds")) * NS_PER_SEC));
	assert_true(time_of(row, "throttled", "deadline") > 0.9 * number(row, "wait"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(sleep_is_no_wait_on_busy_cpus),
		live_test(a_deadline_task_waits_for_its_own_budget_and_not_for_the_hog),
	};

	return live_main(tests);
}
