/*
 * cgblock MODE: blocks, in functions whose times are known.
 *
 *   known  short_naps sleeps ten times for 30 ms and long_nap once for 600 ms, and another
 *          thread spends 900 ms in other_thread. Standard error gets "NAME slept NS" for each
 *   hung   one thread stays in wait_for_lock, three in wait_for_work, and the main one in
 *          wait_for_signal. It prints a line once they have started
 *   queued two threads spin on one CPU and never block. Each prints the nanoseconds that the
 *          kernel says it waited for the CPU
 *   born   ten threads start on one CPU and cannot run there for 50 ms. Each prints the same
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "own_clock.h"
#include "spawn.h"

/* Whole, under its own name and with a frame of its own. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline, disable_tail_calls)) static
#else
#define DISTINCT __attribute__((noipa, optimize("no-optimize-sibling-calls"))) static
#endif

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		abort();
	return thread;
}

DISTINCT void short_naps(void)
{
	for (int i = 0; i < 10; i++)
		usleep(30000);
}

DISTINCT void long_nap(void)
{
	usleep(600000);
}

DISTINCT void other_thread(void)
{
	usleep(900000);
}

/* A timer fires late if the host has taken the CPU. */
static void time_naps(const char *name, void (*naps)(void))
{
	long long before = asleep_ns();

	naps();
	fprintf(stderr, "%s slept %lld\n", name, asleep_ns() - before);
}

static void *time_other_thread(void *unused)
{
	time_naps("other_thread", other_thread);
	return unused;
}

DISTINCT void *wait_for_lock(void *unused)
{
	pthread_mutex_lock(&held);
	return unused;
}

DISTINCT void *wait_for_work(void *unused)
{
	pthread_setname_np(pthread_self(), "pool");
	pthread_mutex_lock(&queue);
	pthread_cond_wait(&work, &queue);
	return unused;
}

/* Its frame is as large as that of libuv's event loop. */
DISTINCT void wait_for_signal(void)
{
	char line[40000];

	strcpy(line, "started");
	puts(line);
	fflush(stdout);
	pause();
}

/* The wait before a thread first runs is left out, since it is not in this function. */
DISTINCT void *spin(void *unused)
{
	long long before = run_delay_ns();
	struct timespec used = { 0 };

	while (used.tv_nsec < 300000000)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	printf("%lld\n", run_delay_ns() - before);
	return unused;
}

DISTINCT void *print_delay(void *unused)
{
	printf("%lld\n", run_delay_ns());
	return unused;
}

/* Under SCHED_FIFO, which they inherit, they wait until their parent blocks. */
static void start_behind_us(void)
{
	struct timespec used = { 0 };
	pthread_t threads[10];

	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }))
		abort();
	for (int i = 0; i < 10; i++)
		threads[i] = start(print_delay);
	while (used.tv_nsec < 50000000)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	for (int i = 0; i < 10; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";
	pthread_t other;

	prctl(PR_SET_TIMERSLACK, 1);
	if (strcmp(mode, "known") == 0) {
		pin_to(sched_getcpu());
		other = start(time_other_thread);
		time_naps("short_naps", short_naps);
		time_naps("long_nap", long_nap);
	} else if (strcmp(mode, "hung") == 0) {
		pthread_mutex_lock(&held);
		other = start(wait_for_lock);
		for (int i = 0; i < 3; i++)
			start(wait_for_work);
		wait_for_signal();
	} else if (strcmp(mode, "queued") == 0) {
		pin_to(sched_getcpu());
		other = start(spin);
		pthread_join(start(spin), NULL);
	} else if (strcmp(mode, "born") == 0) {
		pin_to(sched_getcpu());
		start_behind_us();
		return 0;
	} else {
		fputs("usage: cgblock known|hung|queued|born\n", stderr);
		return 2;
	}
	return pthread_join(other, NULL);
}
