/*
 * cgpmu: workloads for a guest with the model of a PMU in tests/vm/pmu.
 *
 *   cgpmu spin MS CGROUP MIX CPU...    for each triple a task, with MS of CPU time; all at once
 *   cgpmu pingpong CGROUP_A CGROUP_B   two tasks on CPU 0; prints rdpmc and wrmsr per switch
 *   cgpmu turns N CGROUP MIX US...     for each triple a task on CPU 0, with N turns of US in user
 *                                      mode, in order; prints accesses, switches and seconds
 *   cgpmu beside MS CGROUP MIX NAP...  the first spins on CPU 0 for MS, and the others work on CPU
 * 1, with naps of about NAP ms that are shorter in every other phase; a MIX of 0 changes with the
 * phases cgpmu slow PERCENT MIX             slows a thread down beside a sibling that runs MIX
 *   cgpmu delay NS                     makes each of those instructions take so long
 *   cgpmu break 0|1                    breaks the reads of one counter
 *
 * MIX is a number of `enum mix`.
 */
#include <stdlib.h>
#include <time.h>

#include "../vm/pmu/guest_abi.h"
#include "spawn.h"

#ifdef __x86_64__
#include <cpuid.h>
#else
#define __cpuid_count(leaf, subleaf, a, b, c, d) \
	((a) = (b) = (c) = (d) = (leaf) + (subleaf), errx(1, "the model is for x86"))
#endif

struct accesses {
	unsigned rdpmc, wrmsr;
};

static struct accesses call_model(unsigned leaf, unsigned argument)
{
	struct accesses answer;
	unsigned ignored[2] __attribute__((unused));

	__cpuid_count(leaf, argument, answer.rdpmc, answer.wrmsr, ignored[0], ignored[1]);
	return answer;
}

static double cpu_ms(void)
{
	struct timespec t;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static __attribute__((noinline)) void spin_until(double ms)
{
	while (cpu_ms() < ms)
		for (volatile int i = 0; i < 10000; i++)
			;
}

/*
 * From cgperf's read to the change of address space, the model still counts the last task's mix.
 * That is up to 0.1 ms of virtual time, so turns are long. They vary, to keep out of step with the
 * rotation of groups.
 */
static void take_turns(double ms)
{
	double end = cpu_ms() + ms;

	for (double now; (now = cpu_ms()) < end; sched_yield()) {
		double turn_end = now + 10 + (double)(random() % 20);

		spin_until(turn_end < end ? turn_end : end);
	}
}

/* A task moves itself in and out, so that its cgroup sees nothing but the one mix. */
static void spin_in(const char *cgroup, int mix, double ms)
{
	int inside = open_cgroup(cgroup), outside = openat(inside, "..", O_RDONLY);

	call_model(LEAF_SET_MIX, mix);
	move_process(inside, 0);
	take_turns(ms);
	move_process(outside, 0);
	call_model(LEAF_SET_MIX, MIX_OTHER);
}

static void spin(double ms, char **triples)
{
	int tasks = 0;

	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		err(1, "SCHED_FIFO");
	for (; triples[0]; triples += 3, tasks++) {
		pin_to(atoi(triples[2]));
		if (!fork_into("-")) {
			spin_in(triples[0], atoi(triples[1]), ms);
			_exit(0);
		}
	}
	while (tasks--)
		reap(-1);
}

/* The guest runs an instruction in 8 ns, and a round of this loop has about five. */
static void work(long us)
{
	for (volatile long i = 0; i < us * 25; i++)
		;
}

static double seconds(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

/* The tasks have one real-time priority, so each yield passes the CPU to the next. */
static void turns(long count, char **triples)
{
	struct accesses before, after;
	double start = seconds();
	int tasks = 0;

	pin_to(0);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		err(1, "SCHED_FIFO");
	before = call_model(LEAF_ACCESSES, 0);
	for (; triples[0]; triples += 3, tasks++) {
		long us = atol(triples[2]);

		if (fork_into(triples[0]))
			continue;
		call_model(LEAF_SET_MIX, atoi(triples[1]));
		for (long turn = 0; turn < count; turn++, sched_yield())
			work(us);
		call_model(LEAF_SET_MIX, MIX_OTHER);
		_exit(0);
	}
	for (int i = 0; i < tasks; i++)
		reap(-1);
	after = call_model(LEAF_ACCESSES, 0);
	printf("%u rdpmc %u wrmsr %ld switches %f s\n", after.rdpmc - before.rdpmc,
	       after.wrmsr - before.wrmsr, count * tasks, seconds() - start);
}

static void work_and_nap(double end, int mix, long nap_ms)
{
	const double phase = 0.4, burst = 0.015;

	srandom(getpid());
	for (double now; (now = seconds()) < end;) {
		int is_odd = (long)(now / phase) % 2;
		double until = now + burst * (0.5 + (double)random() / RAND_MAX);

		call_model(LEAF_SET_MIX, mix ?: is_odd ? MIX_MEMORY : MIX_COMPUTE);
		while (seconds() < until)
			work(100);
		if (nap_ms)
			usleep((is_odd ? 500 : 1000) * (nap_ms / 2 + random() % nap_ms));
	}
	call_model(LEAF_SET_MIX, MIX_OTHER);
}

static void beside(double ms, char **triples)
{
	double end = seconds() + ms / 1e3;
	int tasks = 0;

	for (; triples[0]; triples += 3, tasks++) {
		pin_to(tasks > 0);
		if (!fork_into(triples[0])) {
			work_and_nap(end, atoi(triples[1]), atol(triples[2]));
			_exit(0);
		}
	}
	while (tasks--)
		reap(-1);
}

static void bounce(int out, int in, int trips)
{
	char byte = 0;

	while (trips--)
		if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1)
			err(1, "pingpong");
}

/* Takes the cheapest of some short rounds, as others have a rotation or a third task in them. */
static void lead_pingpong(int out, int in)
{
	enum { ROUNDS = 40, TRIPS = 10 };
	struct accesses least = { ~0U, ~0U };

	for (int round = 0; round < ROUNDS; round++) {
		struct accesses before = call_model(LEAF_ACCESSES, 0), after;

		bounce(out, in, TRIPS);
		after = call_model(LEAF_ACCESSES, 0);
		if (after.rdpmc - before.rdpmc < least.rdpmc)
			least = (struct accesses){ after.rdpmc - before.rdpmc,
						   after.wrmsr - before.wrmsr };
	}
	printf("%g rdpmc %g wrmsr\n", least.rdpmc / 2.0 / TRIPS, least.wrmsr / 2.0 / TRIPS);
}

static void pingpong(const char *a, const char *b)
{
	int ping[2], pong[2];
	char byte;

	pin_to(0);
	if (pipe(ping) || pipe(pong))
		err(1, "pipe");
	if (!fork_into(b)) {
		close(ping[1]);
		while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	move_process(open_cgroup(a), 0);
	lead_pingpong(ping[1], pong[0]);
	close(ping[1]);
	reap(-1);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[1] : "";

	if (strcmp(mode, "spin") == 0 && argc % 3 == 0)
		spin(atof(argv[2]), argv + 3);
	else if (strcmp(mode, "turns") == 0 && argc % 3 == 0)
		turns(atol(argv[2]), argv + 3);
	else if (strcmp(mode, "beside") == 0 && argc % 3 == 0)
		beside(atof(argv[2]), argv + 3);
	else if (strcmp(mode, "slow") == 0 && argc == 4)
		call_model(LEAF_SET_SLOWDOWN, atoi(argv[2]) + 256 * atoi(argv[3]));
	else if (strcmp(mode, "pingpong") == 0 && argc == 4)
		pingpong(argv[2], argv[3]);
	else if (strcmp(mode, "delay") == 0)
		call_model(LEAF_SET_DELAY, atoi(argv[2]));
	else if (strcmp(mode, "break") == 0)
		call_model(LEAF_BREAK_READS, atoi(argv[2]));
	else
		errx(2, "usage: see the top of cgpmu.c");
	return 0;
}
