/* The counting programs under scripted switches, traced and not. */
#include "unit/fake_kernel.h"

enum { INIT = 1, A = 10, B = 11, C = 12 };

static void assert_row(uint64_t owner, uint64_t ns, uint64_t switches, uint64_t faults,
		       uint64_t marks)
{
	const struct row_head *row = fake_row(owner);

	assert_int_equal(row->ns, ns);
	assert_int_equal(row->switches, switches);
	assert_int_equal(row->words[FAKE_FAULTS], faults);
	assert_int_equal(row->words[FAKE_MARKS], marks);
}

static void run(struct task_struct *task, int how, uint64_t ns, uint64_t faults, uint64_t marks)
{
	fake_switch(task, how);
	fake_run(ns, faults, marks);
}

static void finish(void)
{
	fake_switch(NULL, 0);
	fake_take();
}

TEST(traced_switches_leave_no_doubt)
{
	fake_boot();
	run(fake_task(INIT, A), 0, 100, 1, 2);
	run(fake_task(20, B), 0, 200, 3, 4);
	finish();
	assert_row(A, 100, 1, 1, 2);
	assert_row(B, 200, 1, 3, 4);
	assert_false(fake_has_row(A ^ OWNER_DOUBT) || fake_has_row(B ^ OWNER_DOUBT));
	assert_int_equal(fake_state()->untraced, 0);
}

TEST(what_cannot_be_split_is_in_doubt_for_both)
{
	fake_boot();
	run(fake_task(30, C), 0, 50, 7, 7);
	run(fake_task(10, A), 0, 100, 4900, 5);
	run(fake_task(20, B), UNTRACED, 200, 3, 4);
	finish();
	assert_row(A, 0, 1, 0, 0);
	assert_row(B, 300, 1, 4903, 9);
	assert_row(A ^ OWNER_DOUBT, 300, 0, 4903, 9);
	assert_row(B ^ OWNER_DOUBT, 300, 0, 4903, 9);
	assert_false(fake_has_row(C ^ OWNER_DOUBT));
	assert_int_equal(fake_state()->untraced, 1);
}

TEST(threads_of_one_process_are_told_apart)
{
	fake_boot();
	run(fake_task(10, A), 0, 100, 40, 0);
	run(fake_task(10, B), UNTRACED, 200, 2, 0);
	finish();
	assert_row(B, 300, 1, 42, 0);
	assert_row(A ^ OWNER_DOUBT, 300, 0, 42, 0);
	assert_row(B ^ OWNER_DOUBT, 300, 0, 42, 0);
}

TEST(within_one_cgroup_nothing_is_in_doubt)
{
	fake_boot();
	run(fake_task(10, A), 0, 100, 40, 1);
	run(fake_task(20, A), UNTRACED, 200, 2, 1);
	finish();
	assert_row(A, 300, 2, 42, 2);
	assert_false(fake_has_row(A ^ OWNER_DOUBT));
}

TEST(a_process_that_left_untraced_is_split_the_next_time)
{
	struct task_struct *hidden, *other;

	fake_boot();
	hidden = fake_task(10, A), other = fake_task(20, B);
	run(hidden, 0, 1, 0, 0);
	run(other, UNTRACED, 1, 0, 0);
	finish();

	run(fake_task(30, A), 0, 1000, 1000, 1000);
	run(hidden, 0, 100, 2, 5);
	run(other, UNTRACED, 200, 4900, 4);
	finish();
	assert_row(A, 1100, 2, 1002, 1000);
	assert_row(B, 200, 1, 4900, 9);
	assert_row(B ^ OWNER_DOUBT, 0, 0, 2, 9);
}

TEST(a_flush_on_either_side_changes_no_sum)
{
	fake_boot();
	run(fake_task(INIT, A), 0, 100, 0, 0);
	fake_take();
	assert_row(A, 100, 0, 0, 0);
	fake_run(30, 0, 0);
	run(fake_task(20, B), UNTRACED, 200, 9, 0);
	fake_take();
	assert_row(A, 30, 1, 0, 0);
	assert_row(B, 200, 0, 9, 0);
	assert_row(B ^ OWNER_DOUBT, 0, 0, 0, 0);
}

TEST(the_idle_task_gets_its_time_and_no_faults)
{
	fake_boot();
	run(fake_task(INIT, A), 0, 100, 6, 0);
	run(NULL, UNTRACED, 900, 0, 0);
	fake_take();
	assert_row(A, 100, 1, 6, 0);
	assert_row(OWNER_IDLE, 900, 1, 0, 0);
	assert_row(OWNER_IDLE ^ OWNER_DOUBT, 0, 0, 0, 0);
}

TEST(several_untraced_switches_in_a_row_are_all_counted)
{
	fake_boot();
	run(fake_task(INIT, A), 0, 100, 0, 0);
	run(fake_task(INIT, A), UNTRACED, 50, 8, 0);
	run(fake_task(20, B), UNTRACED, 200, 1, 0);
	finish();
	assert_row(A, 150, 2, 0, 0);
	assert_row(B, 200, 1, 9, 0);
	assert_row(B ^ OWNER_DOUBT, 0, 0, 9, 0);
	assert_int_equal(fake_state()->untraced, 2);
}

TEST(each_task_keeps_its_own_migration)
{
	struct task_struct *hidden, *other;

	fake_boot();
	hidden = fake_task(INIT, A), other = fake_task(20, B);
	fake_use_cpu(1);
	run(hidden, 0, 100, 0, 0);
	run(other, UNTRACED, 100, 0, 0);
	finish();
	assert_int_equal(fake_row(A)->words[FAKE_MIGRATIONS], 1);
	assert_int_equal(fake_row(B)->words[FAKE_MIGRATIONS], 1);
	assert_int_equal(fake_row(B ^ OWNER_DOUBT)->words[FAKE_MIGRATIONS], 0);
}

TEST(a_cgroup_that_only_waits_has_an_empty_row)
{
	fake_boot();
	fake_task(40, 40);
	run(fake_task(10, A), 0, 100, 0, 0);
	fake_wake(fake_task(20, B));
	fake_wake_real_time(fake_task(30, C));
	fake_take();
	assert_true(fake_has_row(B) && fake_has_row(C));
	assert_row(B, 0, 0, 0, 0);
	assert_false(fake_has_row(40));
}

TEST(a_wakeup_that_finds_the_ring_full_is_recorded)
{
	fake_boot();
	fake_fill_ring(2);
	fake_hotplug();
	assert_int_equal(fake_wakeups_missed(), 1);

	/* The reader makes room just then, and may already have looked at the count. */
	fake_use_cpu(1);
	fake_fill_ring(1);
	fake_hotplug();
	assert_int_equal(fake_wakeups_sent(), 1);
}

/* The reader flushes the CPU when it is woken. */
TEST(a_move_is_left_to_the_reader_where_its_hook_can_be_interrupted)
{
	for (int is_real_time = 0; is_real_time < 2; is_real_time++) {
		fake_boot();
		fake_lack(is_real_time ? "rlock" : NULL);
		run(fake_task(10, A), 0, 100, 0, 0);
		fake_move(B);
		assert_int_equal(fake_state()->owner, is_real_time ? A : B);
		assert_int_equal(fake_wakeups_sent(), 1);
		fake_take();
		assert_row(A, 100, 0, 0, 0);
		assert_int_equal(fake_state()->owner, B);
	}
}

TEST(a_task_whose_key_is_taken_counts_for_its_own_cgroup)
{
	const uint64_t golden = 0x9e3779b97f4a7c15ULL;
	struct task_struct *first, *second;
	uint64_t key;

	fake_boot();
	fake_split_threads();
	first = fake_task(10, A), second = fake_task(10, B);
	first->pid = second->pid = 10;
	second->start_time = first->start_time ^ A * golden ^ B * golden;
	run(first, 0, 100, 0, 0);
	key = fake_state()->task_key;
	run(second, EXITS, 200, 0, 0);
	finish();
	assert_row(key, 100, 1, 0, 0);
	assert_row(B, 200, 1, 0, 0);
	assert_int_equal(fake_tasks_refused(), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(traced_switches_leave_no_doubt),
		cmocka_unit_test(what_cannot_be_split_is_in_doubt_for_both),
		cmocka_unit_test(threads_of_one_process_are_told_apart),
		cmocka_unit_test(within_one_cgroup_nothing_is_in_doubt),
		cmocka_unit_test(a_process_that_left_untraced_is_split_the_next_time),
		cmocka_unit_test(a_flush_on_either_side_changes_no_sum),
		cmocka_unit_test(the_idle_task_gets_its_time_and_no_faults),
		cmocka_unit_test(several_untraced_switches_in_a_row_are_all_counted),
		cmocka_unit_test(each_task_keeps_its_own_migration),
		cmocka_unit_test(a_cgroup_that_only_waits_has_an_empty_row),
		cmocka_unit_test(a_wakeup_that_finds_the_ring_full_is_recorded),
		cmocka_unit_test(a_move_is_left_to_the_reader_where_its_hook_can_be_interrupted),
		cmocka_unit_test(a_task_whose_key_is_taken_counts_for_its_own_cgroup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
