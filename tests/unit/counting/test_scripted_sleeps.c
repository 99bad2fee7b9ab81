/* bpf/sleeps.bpf.h under a scripted scheduler. */
#include "sleep_keys.h"
#include "unit/fake_kernel.h"

enum { VICTIM = 10, OTHER = 11, US = 1000, MS = 1000 * US };

#define LOCK KEY_OF(REASON_LOCK, OTHER)
#define REPLY KEY_OF(REASON_REPLY, OTHER)
#define FROZEN KEY_OF(REASON_FROZEN, 0)

static struct task_struct *put_to_sleep(struct fake_sleep why)
{
	struct task_struct *task = fake_task(100, VICTIM);

	*fake_sleep_of(task) = why;
	fake_switch(task, 0);
	fake_switch(NULL, 0);
	return task;
}

/* Ends an interval, and returns what it charged. */
static uint64_t take(uint64_t key)
{
	const struct wait_row *row;

	fake_charge_sleepers();
	fake_take();
	row = fake_wait_row(VICTIM, key);
	return row->sums[0] + row->sums[1] + row->sums[2] + row->sums[3];
}

static reason_set missed(void)
{
	return fake_wait_row(OWNER_LOST, OWNER_LOST)->missed;
}

TEST(a_sleep_ends_at_the_wake_up_and_not_at_the_arrival)
{
	struct task_struct *task;

	fake_boot();
	task = put_to_sleep((struct fake_sleep){ .key = LOCK });
	fake_run(5 * MS, 0, 0);
	fake_wake(task);
	fake_run(2 * MS, 0, 0);
	fake_use_cpu(1);
	fake_migrate(task);
	fake_run(MS, 0, 0);
	fake_switch(task, 0);
	assert_int_equal(take(LOCK), 5 * MS);
}

TEST(a_thread_that_never_wakes_is_charged_in_each_interval_and_once)
{
	struct task_struct *task;

	fake_boot();
	task = put_to_sleep((struct fake_sleep){ .key = LOCK });
	for (int i = 1; i <= 3; i++) {
		fake_run(i * 100 * MS, 0, 0);
		assert_int_equal(take(LOCK), i * 100 * MS);
	}
	fake_run(7 * MS, 0, 0);
	fake_switch(task, 0);
	assert_int_equal(take(LOCK), 7 * MS);
	fake_run(MS, 0, 0);
	assert_int_equal(take(LOCK), 0);
}

TEST(a_lock_that_changes_hands_names_its_new_holder)
{
	struct task_struct *task;

	fake_boot();
	task = put_to_sleep((struct fake_sleep){ .key = LOCK });
	fake_sleep_of(task)->key = LOCK + 1;
	fake_run(MS, 0, 0);
	assert_int_equal(take(LOCK + 1), MS);
}

TEST(a_reading_looks_at_an_idle_thread_once)
{
	fake_boot();
	for (int i = 0; i < 500; i++)
		put_to_sleep((struct fake_sleep){ .key = i % 2 ? SLEEP_IDLE : SLEEP_ON_FILES });
	put_to_sleep((struct fake_sleep){ .key = LOCK });
	fake_run(MS, 0, 0);
	assert_int_equal(fake_charge_sleepers(), 501);
	fake_run(MS, 0, 0);
	assert_int_equal(fake_charge_sleepers(), 1);
}

TEST(a_task_that_was_preempted_on_its_way_to_sleep_is_not_blocked)
{
	struct task_struct *task;

	fake_boot();
	task = fake_task(100, VICTIM);
	fake_sleep_of(task)->key = LOCK;
	fake_switch(task, 0);
	fake_switch(fake_task(200, OTHER), PREEMPTED | DROWSY);
	fake_run(MS, 0, 0);
	assert_int_equal(take(LOCK), 0);
}

TEST(a_wait_for_a_reply_is_charged_though_the_return_is_not_traced)
{
	struct task_struct *task;

	fake_boot();
	task = put_to_sleep((struct fake_sleep){ .key = SLEEP_ON_FILES, .reply = REPLY });
	fake_switch(fake_task(1, OTHER), 0);
	fake_run(5 * MS, 0, 0);
	fake_wake(task);
	fake_run(MS, 0, 0);
	fake_switch(task, UNTRACED);
	fake_sleep_of(task)->reply = 0;
	fake_run(MS, 0, 0);
	fake_switch(NULL, 0);
	assert_int_equal(take(REPLY), 5 * MS);
}

TEST(a_tick_of_an_event_loop_is_charged_though_its_wake_up_is_not_traced_either)
{
	struct task_struct *task;

	fake_boot();
	task = put_to_sleep((struct fake_sleep){ .key = SLEEP_ON_FILES, .reply = REPLY });
	fake_switch(fake_task(1, OTHER), 0);
	fake_hide_wakeups();
	fake_run(5 * MS, 0, 0);
	fake_switch(task, UNTRACED);
	fake_run(MS, 0, 0);
	fake_switch(NULL, 0);
	fake_run(2 * MS, 0, 0);
	assert_int_equal(take(REPLY), 7 * MS);
}

/* One sleep in three is for a reply, and is twice as long as each of the others. */
TEST(short_sleeps_are_sampled_in_proportion_to_their_length)
{
	enum { ROUNDS = 30000 };
	struct task_struct *task;

	fake_boot();
	task = put_to_sleep((struct fake_sleep){ .key = SLEEP_ON_FILES });
	for (int i = 0; i < 3 * ROUNDS; i++) {
		fake_sleep_of(task)->reply = i % 3 ? 0 : REPLY;
		fake_run(i % 3 ? 5 * US : 10 * US, 0, 0);
		fake_switch(task, 0);
		fake_switch(NULL, 0);
	}
	assert_in_range(take(REPLY), ROUNDS * 9900ULL, ROUNDS * 10100ULL);
}

TEST(a_thread_that_is_frozen_in_its_sleep_is_charged_until_it_thaws)
{
	struct task_struct *task;

	fake_boot();
	task = put_to_sleep((struct fake_sleep){ 0 });
	fake_sleep_of(task)->is_frozen_in_place = true;
	for (int i = 0; i < 2; i++) {
		fake_run(MS, 0, 0);
		assert_int_equal(take(FROZEN), MS);
	}
	fake_sleep_of(task)->is_frozen_in_place = false;
	fake_run(MS, 0, 0);
	assert_int_equal(take(FROZEN), 0);
}

TEST(a_thread_that_was_blocked_before_the_start_is_charged)
{
	fake_boot();
	fake_sleep_of(fake_task(100, VICTIM))->key = LOCK;
	fake_enlist();
	fake_run(MS, 0, 0);
	assert_int_equal(take(LOCK), MS);
}

TEST(a_blocked_thread_that_found_no_room_is_partial_until_it_is_found)
{
	fake_boot();
	for (int i = 0; i < FAKE_WAITERS; i++)
		put_to_sleep((struct fake_sleep){ 0 });
	put_to_sleep((struct fake_sleep){ .key = LOCK });
	fake_run(MS, 0, 0);
	assert_int_equal(take(LOCK), 0);
	assert_int_equal(missed(), REASONS_BLOCKED);
	assert_int_equal(fake_waiters(), FAKE_WAITERS / 2);
	fake_enlist();
	fake_run(MS, 0, 0);
	assert_int_equal(take(LOCK), MS);
	assert_int_equal(missed(), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sleep_ends_at_the_wake_up_and_not_at_the_arrival),
		cmocka_unit_test(a_thread_that_never_wakes_is_charged_in_each_interval_and_once),
		cmocka_unit_test(a_lock_that_changes_hands_names_its_new_holder),
		cmocka_unit_test(a_reading_looks_at_an_idle_thread_once),
		cmocka_unit_test(a_task_that_was_preempted_on_its_way_to_sleep_is_not_blocked),
		cmocka_unit_test(a_wait_for_a_reply_is_charged_though_the_return_is_not_traced),
		cmocka_unit_test(
			a_tick_of_an_event_loop_is_charged_though_its_wake_up_is_not_traced_either),
		cmocka_unit_test(short_sleeps_are_sampled_in_proportion_to_their_length),
		cmocka_unit_test(a_thread_that_is_frozen_in_its_sleep_is_charged_until_it_thaws),
		cmocka_unit_test(a_thread_that_was_blocked_before_the_start_is_charged),
		cmocka_unit_test(a_blocked_thread_that_found_no_room_is_partial_until_it_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
