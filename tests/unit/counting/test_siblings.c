/* The two CPUs of the scripted kernel as the threads of one core. */
#include <stdlib.h>

#include "unit/fake_kernel.h"

enum { FIRST = 10, CGROUPS = 4, MS = 1000000 };

/* By the victim's CPU, the victim and the neighbour. */
typedef uint64_t exposure[FAKE_CPUS][CGROUPS][CGROUPS];

static void take(int cpu, exposure sums)
{
	fake_use_cpu(cpu);
	fake_take();
	for (int victim = 0; victim < CGROUPS; victim++) {
		for (int other = 0; other < CGROUPS; other++) {
			uint64_t key = KEY_OF(REASON_SIBLING, FIRST + other);

			sums[cpu][victim][other] += fake_wait_row(FIRST + victim, key)->sums[0];
			sums[!cpu][victim][other] +=
				fake_wait_row(FIRST + victim, key | KEY_ON_SIBLING)->sums[0];
		}
	}
}

TEST(every_nanosecond_of_a_random_schedule_goes_to_its_pair)
{
	struct task_struct *tasks[FAKE_CPUS][CGROUPS + 1] = { 0 };
	int running[FAKE_CPUS] = { CGROUPS, CGROUPS }; /* idle */
	exposure truth = { 0 }, charged = { 0 };
	unsigned short seed[3] = { 1 };

	fake_boot();
	fake_share_core();
	for (int i = 0; i < FAKE_CPUS * CGROUPS; i++) {
		fake_use_cpu(i / CGROUPS);
		tasks[i / CGROUPS][i % CGROUPS] = fake_task(100 + i, FIRST + i % CGROUPS);
	}
	for (int step = 0; step < 5000; step++) {
		int cpu = nrand48(seed) % 8 == 0, next = (int)(nrand48(seed) % (CGROUPS + 1));
		uint64_t ns = nrand48(seed) % 3 * (nrand48(seed) % MS);

		fake_use_cpu(cpu);
		if (next != running[cpu])
			fake_switch(tasks[cpu][running[cpu] = next], 0);
		fake_run(ns, 0, 0);
		if (running[0] != running[1] && running[0] < CGROUPS && running[1] < CGROUPS) {
			truth[0][running[0]][running[1]] += ns;
			truth[1][running[1]][running[0]] += ns;
		}
		if (step % 500 == 0)
			take(step / 500 % 2, charged);
	}
	take(0, charged);
	take(1, charged);
	assert_true(truth[0][0][1] > 0);
	assert_memory_equal(charged, truth, sizeof(truth));
}

TEST(a_thread_that_is_stopped_with_the_lock_makes_the_time_partial)
{
	fake_boot();
	fake_share_core();
	fake_switch(fake_task(100, FIRST), 0);
	fake_run(5ULL * MS, 0, 0);
	fake_hold_core(1);
	fake_take();
	assert_int_equal(fake_wait_row(OWNER_LOST, OWNER_LOST)->missed, REASON_BIT(REASON_SIBLING));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_nanosecond_of_a_random_schedule_goes_to_its_pair),
		cmocka_unit_test(a_thread_that_is_stopped_with_the_lock_makes_the_time_partial),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
