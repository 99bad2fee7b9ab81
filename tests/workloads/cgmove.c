/*
 * cgmove FROM TO MS THREADS other|self: a busy process runs MS milliseconds of CPU time in FROM, is
 * moved to TO by another process or by itself, and runs as long again. Prints the nanoseconds that
 * it really ran before and after the move, by a task clock of its own.
 */
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "spawn.h"

enum { MAX_THREADS = 64 };

/* Shared by both processes. */
struct job {
	int to, threads;
	bool self;
	uint64_t each_ns, before_ns;
	cpu_set_t cpus;
	atomic_int next_cpu;
	atomic_bool started, stopped;
};

/* Deals the allowed CPUs out in turn. */
static void take_a_cpu(struct job *job)
{
	int skip = atomic_fetch_add(&job->next_cpu, 1) % CPU_COUNT(&job->cpus), cpu = 0;

	while (!CPU_ISSET(cpu, &job->cpus) || skip--)
		cpu++;
	pin_to(cpu);
}

static void *burn(void *shared)
{
	struct job *job = shared;

	take_a_cpu(job);
	while (!job->stopped)
		;
	return NULL;
}

static int open_task_clock(pid_t pid)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.inherit = 1 };
	int clock = syscall(SYS_perf_event_open, &attr, pid, -1, -1, 0);

	if (clock < 0)
		err(1, "perf_event_open");
	return clock;
}

static uint64_t read_clock(int clock)
{
	uint64_t ns;

	if (read(clock, &ns, sizeof(ns)) != sizeof(ns))
		err(1, "cannot read the task clock");
	return ns;
}

static void wait_until_run(const struct job *job, int clock, uint64_t ns)
{
	while (read_clock(clock) < ns)
		if (!job->self)
			usleep(2000);
}

static void move_midway(struct job *job, pid_t pid, int clock)
{
	wait_until_run(job, clock, job->each_ns);

	/*
	 * The move comes at the very end of a slow write: let nothing delay the reading after it.
	 */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	move_process(job->to, pid);
	job->before_ns = read_clock(clock);
	sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });

	wait_until_run(job, clock, job->before_ns + job->each_ns);
	job->stopped = true;
}

static void work(struct job *job)
{
	pthread_t threads[MAX_THREADS];
	int count = job->threads, clock;

	while (!job->started)
		usleep(1000);
	clock = job->self ? open_task_clock(0) : -1;
	for (int i = 1; i < count; i++)
		if (pthread_create(&threads[i], NULL, burn, job))
			errx(1, "cannot start a thread");
	if (job->self) {
		take_a_cpu(job);
		move_midway(job, 0, clock);
	} else {
		burn(job);
	}
	for (int i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	struct job *job =
		mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int clock;
	pid_t pid;

	if (argc != 6 || atoi(argv[4]) < 1 || atoi(argv[4]) > MAX_THREADS)
		errx(2, "usage: cgmove FROM TO MS THREADS other|self");
	if (job == MAP_FAILED || sched_getaffinity(0, sizeof(job->cpus), &job->cpus))
		err(1, "cannot set up");
	job->to = open_cgroup(argv[2]);
	job->each_ns = atol(argv[3]) * UINT64_C(1000000);
	job->threads = atoi(argv[4]);
	job->self = strcmp(argv[5], "self") == 0;

	/* A counter is wrong about a move by at most the time since the last switch: make that
	 * long. */
	setpriority(PRIO_PROCESS, 0, -20);
	pid = fork_into(argv[1]);
	if (!pid) {
		work(job);
		_exit(0);
	}
	take_a_cpu(job);
	clock = open_task_clock(pid);
	job->started = true;
	if (!job->self)
		move_midway(job, pid, clock);
	reap(pid);
	printf("%ju %ju\n", (uintmax_t)job->before_ns,
	       (uintmax_t)(read_clock(clock) - job->before_ns));
	return 0;
}
