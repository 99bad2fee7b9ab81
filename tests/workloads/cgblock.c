/*
 * cgblock MODE: blocks, in functions whose times are known.
 *
 *   known  short_naps sleeps ten times for 30 ms and long_nap once for 600 ms, and another
 *          thread spends 900 ms in other_thread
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

DISTINCT void *other_thread(void *unused)
{
	usleep(900000);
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

static unsigned long long run_delay(void)
{
	FILE *schedstat = fopen("/proc/thread-self/schedstat", "r");
	char line[100];

	if (!schedstat || !fgets(line, sizeof(line), schedstat))
		abort();
	fclose(schedstat);
	return strtoull(line + strcspn(line, " "), NULL, 10);
}

/* The wait before a thread first runs is left out, since it is not in this function. */
DISTINCT void *spin(void *unused)
{
	unsigned long long before = run_delay();
	struct timespec used = { 0 };

	while (used.tv_nsec < 300000000)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	printf("%llu\n", run_delay() - before);
	return unused;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

DISTINCT void *print_delay(void *unused)
{
	printf("%llu\n", run_delay());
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
		other = start(other_thread);
		short_naps();
		long_nap();
	} else if (strcmp(mode, "hung") == 0) {
		pthread_mutex_lock(&held);
		other = start(wait_for_lock);
		for (int i = 0; i < 3; i++)
			start(wait_for_work);
		wait_for_signal();
	} else if (strcmp(mode, "queued") == 0) {
		stay_on_this_cpu();
		other = start(spin);
		pthread_join(start(spin), NULL);
	} else if (strcmp(mode, "born") == 0) {
		stay_on_this_cpu();
		start_behind_us();
		return 0;
	} else {
		fputs("usage: cgblock known|hung|queued|born\n", stderr);
		return 2;
	}
	return pthread_join(other, NULL);
}
