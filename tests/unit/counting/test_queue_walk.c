/* A reading that pauses while it visits the tasks that wait. */
#include "unit/fake_kernel.h"

enum { HOG = 5, FIRST = 100, TASKS = 60, SLOW_NS = 50000, MS = 1000000 };

static struct task_struct *tasks[TASKS], *hog;
static int pauses;

static void count_pause(void)
{
	pauses++;
}

static void crowd(int priority)
{
	fake_boot();
	pauses = 0;
	hog = fake_task(HOG, HOG);
	fake_switch(hog, 0);
	for (int i = 0; i < TASKS; i++) {
		tasks[i] = fake_task(FIRST + i, FIRST + i);
		tasks[i]->prio = priority;
		fake_wake(tasks[i]);
	}
	fake_run(200ULL * MS, 0, 0);
}

static uint64_t long_waits_of(int task)
{
	return fake_wait_row(FIRST + task, HOG)->sums[WAIT_ROW_SUMS - 1] +
	       fake_wait_row(FIRST + task, OWNER_LOST)->sums[WAIT_ROW_SUMS - 1] +
	       fake_wait_row(FIRST + task, KEY_THROTTLED | (FIRST + task))->sums[WAIT_ROW_SUMS - 1];
}

static void assert_each_is_charged_once(void)
{
	for (int i = 0; i < TASKS; i++)
		assert_in_range(long_waits_of(i), 200 * MS, 220 * MS);
	assert_int_equal(fake_wait_row(OWNER_LOST, OWNER_LOST)->victim, 0);
}

TEST(a_slow_reading_pauses_in_each_kind_of_list_and_misses_no_task)
{
	const int fair = 120, real_time = 50, deadline = -1;
	const int priorities[] = { fair, real_time, deadline };

	for (int i = 0; i < 3; i++) {
		crowd(priorities[i]);
		fake_slow_readings(SLOW_NS, count_pause);
		fake_take();
		assert_true(pauses >= TASKS / 8);
		assert_each_is_charged_once();
	}
}

TEST(a_quick_reading_does_not_pause)
{
	crowd(120);
	fake_slow_readings(0, count_pause);
	fake_take();
	assert_int_equal(pauses, 0);
	assert_each_is_charged_once();
}

/* The task at which the walk has stopped sleeps, and is queued again at the other end. */
static void requeue_the_last_visited(void)
{
	struct task_struct *task =
		(void *)(fake_state()->walk.node - offsetof(struct task_struct, se.group_node));

	if (pauses++)
		return;
	fake_switch(task, PREEMPTED);
	fake_switch(hog, 0);
	fake_wake(task);
}

TEST(a_task_that_runs_during_a_pause_hides_no_other)
{
	crowd(120);
	fake_slow_readings(SLOW_NS, requeue_the_last_visited);
	fake_take();
	assert_each_is_charged_once();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_reading_pauses_in_each_kind_of_list_and_misses_no_task),
		cmocka_unit_test(a_quick_reading_does_not_pause),
		cmocka_unit_test(a_task_that_runs_during_a_pause_hides_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
