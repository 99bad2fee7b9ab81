/* The waits that the BPF programs find in scripted switches. */
#include <sys/param.h>

#include "base/mem.h"
#include "unit/fake_kernel.h"

#define MS 1000000ULL

enum { VICTIM = 10, HOG = 11, OTHER = 12, FIRST_OF_MANY = 100 };

static struct task_struct *victim, *hog;

/* The hog has CPU 0, and the victim sleeps. */
static void set_scene(void)
{
	fake_boot();
	victim = fake_task(10, VICTIM), hog = fake_task(20, HOG);
	fake_switch(hog, 0);
	fake_run(MS, 0, 0);
}

static void pass(uint64_t ms)
{
	fake_run(ms * MS, 0, 0);
}

/* From the last take. */
static uint64_t waited(uint64_t cgroup, uint64_t cause)
{
	const struct wait_row *row = fake_wait_row(cgroup, cause);

	return row->sums[0] + row->sums[1] + row->sums[2] + row->sums[3];
}

static uint64_t longest(void)
{
	uint64_t most = 0;

	for (int i = 0; i < WAIT_OCTAVES; i++)
		most = MAX(most, fake_wait_row(VICTIM, KEY_OCTAVE | i)->longest);
	return most;
}

static bool is_partial(void)
{
	return fake_wait_row(OWNER_LOST, OWNER_LOST)->victim;
}

static void run_victim_and_take(void)
{
	fake_switch(victim, PREEMPTED);
	fake_take();
}

TEST(a_sleep_during_which_the_task_migrated_is_no_wait)
{
	for (int moves = 1; moves < 4; moves++) {
		set_scene();
		fake_switch(victim, PREEMPTED);
		fake_switch(hog, DELAYED);
		fake_take();
		for (int i = 1; i <= moves; i++) {
			pass(500);
			fake_use_cpu(i % 2);
			fake_migrate(victim);
		}
		fake_switch(fake_task(30, OTHER), PREEMPTED);
		pass(2000);
		fake_take();
		assert_false(fake_has_row(VICTIM) || longest());
		fake_wake(victim);
		pass(3);
		run_victim_and_take();
		assert_int_equal(waited(VICTIM, OTHER), 3 * MS);
		assert_int_equal(longest(), 3 * MS);
	}
}

TEST(an_old_stamp_adds_nothing_when_the_woken_task_migrates_again)
{
	set_scene();
	fake_switch(victim, PREEMPTED);
	fake_switch(hog, DELAYED);
	fake_use_cpu(1);
	fake_migrate(victim);
	fake_switch(fake_task(30, OTHER), 0);
	pass(2000);
	fake_wake(victim);
	pass(3);
	fake_use_cpu(0);
	fake_migrate(victim);
	pass(4);
	run_victim_and_take();
	assert_int_equal(waited(VICTIM, OTHER), 3 * MS);
	assert_int_equal(waited(VICTIM, HOG), 4 * MS);
	assert_int_equal(longest(), 7 * MS);
}

TEST(a_task_that_is_preempted_on_its_way_to_sleep_waits)
{
	for (int is_woken = 0; is_woken < 2; is_woken++) {
		set_scene();
		fake_switch(victim, PREEMPTED);
		fake_switch(hog, PREEMPTED | DROWSY);
		pass(150);
		fake_take();
		assert_int_equal(waited(VICTIM, HOG), 150 * MS);
		pass(5);
		if (is_woken)
			fake_wake(victim);
		pass(2);
		run_victim_and_take();
		assert_int_equal(waited(VICTIM, HOG), 7 * MS);
		assert_int_equal(longest(), 157 * MS);
	}
}

TEST(waits_are_whole_where_wakeups_and_switches_are_not_traced)
{
	for (int how = 0; how < 4; how++) {
		set_scene();
		if (how & 2)
			fake_hide_wakeups();
		for (int i = 0; i < 3; i++) {
			fake_wake(victim);
			pass(3);
			fake_switch(victim, PREEMPTED | (how & UNTRACED));
			pass(1);
			fake_switch(hog, 0);
			pass(50);
		}
		fake_take();
		assert_int_equal(waited(VICTIM, HOG), 9 * MS);
		assert_int_equal(longest(), 3 * MS);
	}
}

TEST(a_task_whose_pid_is_32768_higher_changes_no_wait)
{
	set_scene();
	hog->pid = victim->pid + 32768;
	fake_wake(victim);
	for (int i = 0; i < 4; i++) {
		fake_switch(fake_task(30, HOG), PREEMPTED);
		fake_switch(hog, 0);
		pass(1000);
		fake_take();
		assert_int_equal(waited(VICTIM, HOG), 1000 * MS);
	}
}

TEST(any_number_of_sleeping_tasks_leaves_room_and_an_exit_frees_its_entry)
{
	set_scene();
	for (int i = 0; i < FAKE_WAITERS + 100; i++)
		fake_switch(fake_task(30, OTHER), 0);
	fake_switch(hog, 0);
	assert_true(fake_waiters() <= FAKE_WAITERS / 8 * 7);
	pass(1);
	fake_charge_sleepers();
	assert_int_equal(fake_waiters(), FAKE_WAITERS / 2);
	fake_enlist();
	fake_take();
	fake_wake(victim);
	pass(200);
	fake_take();
	assert_int_equal(waited(VICTIM, HOG), 200 * MS);
	pass(3);
	fake_switch(victim, EXITS);
	fake_take();
	assert_int_equal(waited(VICTIM, HOG), 3 * MS);
	assert_false(is_partial());
	assert_int_equal(fake_waiters(), FAKE_WAITERS / 2 - 1);
}

TEST(a_wait_that_finds_no_room_makes_the_reading_partial)
{
	set_scene();
	fake_use_cpu(1);
	for (int i = 0; i < FAKE_WAITERS; i++)
		fake_wake_real_time(fake_task(30, OTHER));
	fake_use_cpu(0);
	fake_wake(victim);
	pass(1);
	run_victim_and_take();
	assert_true(is_partial());
}

TEST(a_reading_that_cannot_visit_every_waiting_task_is_partial)
{
	static const int priorities[] = { 120, 50, -1 };

	for (size_t i = 0; i < ARRAY_SIZE(priorities); i++) {
		set_scene();
		for (int count = 1; count <= 1100; count++) {
			struct task_struct *task = fake_task(30, OTHER);

			task->prio = priorities[i];
			fake_wake(task);
			if (count != 400)
				continue;
			pass(200);
			fake_take();
			assert_int_equal(waited(OTHER, HOG), 200 * MS * count);
			assert_false(is_partial());
		}
		for (int take = 0; take < 2; take++) {
			pass(200);
			fake_take();
			assert_true(is_partial());
		}
	}
}

TEST(starved_deadline_and_sched_ext_tasks_wait_in_every_interval)
{
	for (int is_deadline = 0; is_deadline < 2; is_deadline++) {
		set_scene();
		victim->prio = is_deadline ? -1 : victim->prio;
		victim->scx.flags = is_deadline ? 0 : SCX_TASK_QUEUED;
		fake_wake(victim);
		for (int i = 0; i < 3; i++) {
			pass(500);
			fake_take();
			assert_true(fake_has_row(VICTIM));
			assert_int_equal(waited(VICTIM, HOG), 500 * MS);
		}
		fake_use_cpu(1);
		fake_switch(fake_task(30, OTHER), 0);
		fake_migrate(victim);
		pass(500);
		fake_take();
		assert_int_equal(waited(VICTIM, OTHER), 500 * MS);
	}
}

/* Behind an ordinary hog, the last 5 ms can only be a timer that was late. */
TEST(a_deadline_task_waits_for_its_budget_and_then_for_other_deadline_tasks)
{
	for (int has_rival = 0; has_rival < 2; has_rival++) {
		set_scene();
		victim->prio = -1;
		hog->prio = has_rival ? -1 : hog->prio;
		fake_switch(victim, PREEMPTED);
		victim->dl =
			(struct sched_dl_entity){ 50 * MS, 400 * MS,
						  .deadline = fake_run_queue()->clock + 50 * MS };
		pass(10);
		victim->dl.dl_throttled = 1;
		fake_switch(hog, PREEMPTED);
		pass(300);
		fake_take();
		assert_int_equal(waited(VICTIM, KEY_THROTTLED | VICTIM), 300 * MS);
		pass(95);
		victim->dl.dl_throttled = 0;
		run_victim_and_take();
		assert_int_equal(waited(VICTIM, KEY_THROTTLED | VICTIM),
				 (has_rival ? 90 : 95) * MS);
		assert_int_equal(waited(VICTIM, HOG), has_rival ? 5 * MS : 0);
	}
}

TEST(a_deadline_task_that_migrates_after_a_late_timer_blames_no_hog)
{
	set_scene();
	victim->prio = -1;
	fake_switch(victim, PREEMPTED);
	victim->dl = (struct sched_dl_entity){ .deadline = fake_run_queue()->clock + MS,
					       .dl_throttled = 1 };
	fake_switch(hog, PREEMPTED);
	pass(90);
	victim->dl.dl_throttled = 0;
	fake_use_cpu(1);
	fake_migrate(victim);
	run_victim_and_take();
	assert_int_equal(waited(VICTIM, KEY_THROTTLED | VICTIM), 90 * MS);
}

TEST(a_throttled_real_time_task_blames_no_neighbour)
{
	set_scene();
	fake_wake_real_time(victim);
	fake_switch(victim, PREEMPTED);
	fake_run_queue()->rt.rt_throttled = 1;
	fake_switch(hog, PREEMPTED);
	pass(50);
	run_victim_and_take();
	assert_int_equal(waited(VICTIM, OWNER_LOST), 50 * MS);
}

TEST(a_cpu_that_goes_idle_while_a_task_waits_is_not_waking_up)
{
	set_scene();
	fake_wake(victim);
	pass(2);
	fake_switch(NULL, 0);
	pass(5);
	run_victim_and_take();
	assert_int_equal(waited(VICTIM, HOG), 2 * MS);
	assert_int_equal(waited(VICTIM, OWNER_LOST), 5 * MS);
}

TEST(an_idle_cpu_is_the_cause_unless_the_scheduler_may_keep_it_idle)
{
	enum { PLAIN, CORE_SCHEDULING, SCHED_EXT };

	for (int kind = PLAIN; kind <= SCHED_EXT; kind++) {
		set_scene();
		fake_run_queue()->core_enabled = kind == CORE_SCHEDULING;
		victim->scx.flags = kind == SCHED_EXT ? SCX_TASK_QUEUED : 0;
		/* The second wait finds its rows made, and takes the short path. */
		for (int i = 0; i < 2; i++) {
			fake_switch(NULL, 0);
			pass(1);
			fake_wake(victim);
			pass(5);
			fake_switch(victim, 0);
		}
		fake_take();
		assert_int_equal(waited(VICTIM, kind == PLAIN ? OWNER_IDLE : OWNER_LOST), 10 * MS);
	}
}

/* Each is throttled for 90 ms of a wait of 91, in each of two periods. */
static void throttle_many(int count)
{
	static struct task_struct *tasks[1000];

	set_scene();
	for (int i = 0; i < count; i++) {
		tasks[i] = fake_task(30, FIRST_OF_MANY + i);
		fake_limit(tasks[i], FIRST_OF_MANY + i);
	}
	for (int period = 0; period < 3; period++) {
		for (int i = 0; i < count; i++) {
			fake_switch(tasks[i], PREEMPTED);
			fake_throttle(tasks[i], tasks[i]->se.cfs_rq, true);
		}
		if (period == 2)
			break;
		fake_switch(hog, PREEMPTED);
		pass(90);
		for (int i = 0; i < count; i++)
			fake_throttle(tasks[i], tasks[i]->se.cfs_rq, false);
		pass(1);
	}
	fake_take();
}

TEST(each_of_many_cgroups_waits_for_its_own_limit)
{
	throttle_many(300);
	for (int id = FIRST_OF_MANY; id < FIRST_OF_MANY + 300; id++) {
		assert_int_equal(waited(id, KEY_THROTTLED | id), 180 * MS);
		assert_int_equal(waited(id, HOG), 2 * MS);
	}
}

TEST(a_limit_that_finds_no_room_is_unknown_and_blames_no_neighbour)
{
	throttle_many(700);
	for (int id = FIRST_OF_MANY; id < FIRST_OF_MANY + 700; id++) {
		assert_int_equal(waited(id, KEY_THROTTLED | id) + waited(id, OWNER_LOST) +
					 waited(id, HOG),
				 182 * MS);
		assert_true(waited(id, HOG) <= 2 * MS);
	}
}

/* The victim leaves the CPU to the hog, throttled by a limit so many levels up. */
static struct cfs_rq *throttle_victim(int levels)
{
	struct cfs_rq *group;

	set_scene();
	while (--levels)
		fake_limit(victim, VICTIM)->runtime_enabled = 0;
	group = fake_limit(victim, OTHER);
	fake_switch(victim, PREEMPTED);
	fake_throttle(victim, group, true);
	fake_switch(hog, PREEMPTED);
	return group;
}

TEST(a_limit_too_far_up_is_unknown_and_one_that_is_removed_still_counts)
{
	for (int levels = 32; levels <= 33; levels++) {
		struct cfs_rq *group = throttle_victim(levels);

		pass(50);
		fake_throttle(victim, group, false);
		group->runtime_enabled = 0;
		run_victim_and_take();
		assert_int_equal(waited(VICTIM, levels == 32 ? KEY_THROTTLED | OTHER : OWNER_LOST),
				 50 * MS);
	}
}

/* As for one that began before counting did, and ends before the wait is long. */
TEST(a_throttling_that_only_a_reading_saw_is_its_limits)
{
	struct cfs_rq *group;

	set_scene();
	group = fake_limit(victim, VICTIM);
	fake_wake(victim);
	fake_throttle(victim, group, true);
	fake_take();
	pass(50);
	fake_throttle(victim, group, false);
	run_victim_and_take();
	assert_int_equal(waited(VICTIM, KEY_THROTTLED | VICTIM), 50 * MS);
	assert_int_equal(waited(VICTIM, OWNER_LOST), 0);
}

/* Before Linux 6.6 the total is on a clock that slows down with the CPU. */
TEST(a_throttling_ends_with_its_own_period_where_the_total_is_not_exact)
{
	for (int is_slow = 0; is_slow < 2; is_slow++) {
		uint64_t behind = is_slow ? 30 : 150;
		struct cfs_rq *group;

		set_scene();
		fake_lack("throttled_clock_self_time");
		group = fake_limit(victim, OTHER);
		fake_switch(victim, PREEMPTED);
		fake_throttle(victim, group, true);
		fake_switch(hog, PREEMPTED);
		pass(90);
		fake_throttle(victim, group, false);
		group->throttled_clock_pelt_time = is_slow ? 45 * MS : 90 * MS;
		fake_run_queue()->clock_pelt -= is_slow ? 60 * MS : 0;
		group->tg->cfs_bandwidth.period_timer._softexpires += is_slow ? 0 : 100 * MS;
		pass(behind);
		run_victim_and_take();
		assert_int_equal(waited(VICTIM, KEY_THROTTLED | OTHER), 90 * MS);
		assert_int_equal(waited(VICTIM, HOG), behind * MS);
	}
}

static bool was_interrupted;

static void steal_victim(void)
{
	was_interrupted = true;
	fake_use_cpu(1);
	fake_migrate(victim);
}

static void steal_and_run_victim(void)
{
	steal_victim();
	fake_switch(victim, 0);
}

/*
 * Another CPU takes one of two long waiters, at each step of a reading in turn. One was throttled
 * for all of its wait, and the other for a half.
 */
static void race_with_reading(void (*act)(void))
{
	was_interrupted = true;
	for (int reads = 0; was_interrupted; reads++) {
		struct cfs_rq *group = throttle_victim(1);
		struct task_struct *second = fake_task(30, FIRST_OF_MANY);
		struct cfs_rq *its_group = fake_limit(second, FIRST_OF_MANY);
		uint64_t charged;

		fake_switch(second, PREEMPTED);
		fake_throttle(second, its_group, true);
		fake_switch(hog, PREEMPTED);
		pass(100);
		fake_throttle(second, its_group, false);
		pass(100);
		fake_throttle(victim, group, false);
		was_interrupted = false;
		fake_interrupt(reads, act);
		fake_take();
		fake_interrupt(0, NULL);
		assert_int_equal(waited(FIRST_OF_MANY, KEY_THROTTLED | FIRST_OF_MANY), 100 * MS);
		assert_int_equal(waited(FIRST_OF_MANY, HOG), 100 * MS);
		charged = waited(VICTIM, KEY_THROTTLED | OTHER) + waited(VICTIM, OWNER_LOST);
		assert_int_equal(waited(VICTIM, HOG), 0);
		fake_use_cpu(1);
		fake_take();
		charged += waited(VICTIM, KEY_THROTTLED | OTHER);
		assert_int_equal(charged, 200 * MS);
	}
}

TEST(a_migration_during_a_reading_changes_no_wait)
{
	race_with_reading(steal_victim);
}

TEST(a_wait_that_ends_elsewhere_during_a_reading_is_charged_once)
{
	race_with_reading(steal_and_run_victim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sleep_during_which_the_task_migrated_is_no_wait),
		cmocka_unit_test(an_old_stamp_adds_nothing_when_the_woken_task_migrates_again),
		cmocka_unit_test(a_task_that_is_preempted_on_its_way_to_sleep_waits),
		cmocka_unit_test(waits_are_whole_where_wakeups_and_switches_are_not_traced),
		cmocka_unit_test(a_task_whose_pid_is_32768_higher_changes_no_wait),
		cmocka_unit_test(
			any_number_of_sleeping_tasks_leaves_room_and_an_exit_frees_its_entry),
		cmocka_unit_test(a_wait_that_finds_no_room_makes_the_reading_partial),
		cmocka_unit_test(a_reading_that_cannot_visit_every_waiting_task_is_partial),
		cmocka_unit_test(starved_deadline_and_sched_ext_tasks_wait_in_every_interval),
		cmocka_unit_test(
			a_deadline_task_waits_for_its_budget_and_then_for_other_deadline_tasks),
		cmocka_unit_test(a_deadline_task_that_migrates_after_a_late_timer_blames_no_hog),
		cmocka_unit_test(a_throttled_real_time_task_blames_no_neighbour),
		cmocka_unit_test(a_cpu_that_goes_idle_while_a_task_waits_is_not_waking_up),
		cmocka_unit_test(an_idle_cpu_is_the_cause_unless_the_scheduler_may_keep_it_idle),
		cmocka_unit_test(each_of_many_cgroups_waits_for_its_own_limit),
		cmocka_unit_test(a_limit_that_finds_no_room_is_unknown_and_blames_no_neighbour),
		cmocka_unit_test(
			a_limit_too_far_up_is_unknown_and_one_that_is_removed_still_counts),
		cmocka_unit_test(
			a_throttling_ends_with_its_own_period_where_the_total_is_not_exact),
		cmocka_unit_test(a_throttling_that_only_a_reading_saw_is_its_limits),
		cmocka_unit_test(a_migration_during_a_reading_changes_no_wait),
		cmocka_unit_test(a_wait_that_ends_elsewhere_during_a_reading_is_charged_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
