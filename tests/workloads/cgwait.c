/*
 * cgwait MS TASK...: runs the tasks side by side for MS milliseconds, then prints a line for each:
 * the nanoseconds that the kernel says it waited for a CPU, how often it got one, the nanoseconds
 * that it did not wait, and the median, 99th percentile and worst latency of its requests.
 * Last comes the throttled time, in its own unit, that the file $CPU_STAT had as the task ended.
 * A relative name is in the task's own cgroup of the cpu controller.
 *
 * A TASK is a comma-separated list, in which times are microseconds. With no more than in=, it
 * spins.
 *
 *   in=DIR       its cgroup
 *   limit=DIR    its cgroup in cgroup v1's cpu hierarchy; it comes last, since DIR may have commas
 *   cpu=N        the one CPU that it may use
 *   work=T       the CPU time that one request takes
 *   every=T      the time between two requests; those that are overdue are served at once
 *   nice=N       its weight
 *   fifo=N       its real-time priority, below 9
 *   budget=T     it is a deadline task, and may run for this long in each 100 ms
 *   thread       a second thread does the work, while the first sleeps
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>

#include "own_clock.h"
#include "spawn.h"

enum { NS_PER_SEC = 1000000000, MAX_REQUESTS = 1 << 16, TOP_PRIORITY = 9 };

/* Shared with the parent. */
struct task {
	const char *cgroup, *limit;
	int cpu, nice, fifo;
	int64_t work_ns, every_ns, budget_ns, end_ns;
	bool thread;
	FILE *cpu_stat;
	pid_t pid;
	int64_t born_ns, ended_ns, ran_ns, waited_ns, runs, requests, throttled;
	int64_t latencies[MAX_REQUESTS];
};

static void parse(struct task *task, char *list)
{
	enum { IN, CPU, WORK, EVERY, NICE, FIFO, BUDGET, THREAD };
	static char *const keys[] = { "in",   "cpu",	"work",	  "every", "nice",
				      "fifo", "budget", "thread", NULL };
	char *limit = strstr(list, ",limit=");

	if (limit) {
		*limit = '\0';
		task->limit = limit + strlen(",limit=");
	}
	task->cgroup = "-";
	task->cpu = -1;
	while (*list) {
		char *value;
		int key = getsubopt(&list, keys, &value);

		if (key < 0 || (key < THREAD && !value))
			errx(2, "bad task near '%s'", list);
		task->cgroup = key == IN ? value : task->cgroup;
		task->cpu = key == CPU ? atoi(value) : task->cpu;
		task->work_ns = key == WORK ? atol(value) * 1000 : task->work_ns;
		task->every_ns = key == EVERY ? atol(value) * 1000 : task->every_ns;
		task->nice = key == NICE ? atoi(value) : task->nice;
		task->fifo = key == FIFO ? atoi(value) : task->fifo;
		task->budget_ns = key == BUDGET ? atol(value) * 1000 : task->budget_ns;
		task->thread |= key == THREAD;
	}
}

static void add_waits(struct task *task, const char *path)
{
	FILE *file = fopen(path, "re");
	long long ran, waited, runs;

	if (!file || fscanf(file, "%lld %lld %lld", &ran, &waited, &runs) != 3)
		err(1, "%s", path);
	task->ran_ns += ran;
	task->waited_ns += waited;
	task->runs += runs;
	fclose(file);
}

/*
 * The parent does this. Opening takes a lock that a throttled task may hold, and a task that slept
 * on it would be throttled without waiting.
 */
static FILE *open_cpu_stat(const struct task *task, const char *path)
{
	int dir = *path == '/' ? AT_FDCWD : open_cgroup(task->limit ?: task->cgroup);
	FILE *file = fdopen(openat(dir, path, O_RDONLY), "r");

	if (!file)
		err(1, "%s", path);
	if (dir >= 0)
		close(dir);
	return file;
}

static int64_t read_throttled(FILE *file)
{
	long long number;
	char key[64];

	while (fscanf(file, "%63s %lld", key, &number) == 2)
		if (strncmp(key, "throttled_", strlen("throttled_")) == 0)
			return number;
	errx(1, "no throttled time in $CPU_STAT");
}

static long preemptions(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

static void sleep_until(int64_t due)
{
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ due / NS_PER_SEC, due % NS_PER_SEC }, NULL);
}

/* Returns the part of the sleep that the kernel took for a wait. No wait begins before its end. */
static int64_t sleep_unpinned(int64_t due)
{
	long preempted = preemptions();
	int64_t delay = run_delay_ns(), excess;

	sleep_until(due);
	excess = run_delay_ns() - delay;
	excess -= clock_ns(CLOCK_MONOTONIC) - due;
	return excess > 0 && preemptions() == preempted ? excess : 0;
}

static void serve(struct task *task)
{
	for (int64_t due = clock_ns(CLOCK_MONOTONIC); due < task->end_ns; due += task->every_ns) {
		int64_t done, now;

		if (task->cpu < 0)
			task->waited_ns -= sleep_unpinned(due);
		else
			sleep_until(due);
		done = clock_ns(CLOCK_THREAD_CPUTIME_ID) + task->work_ns;
		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < done)
			;
		now = clock_ns(CLOCK_MONOTONIC);
		if (task->requests < MAX_REQUESTS)
			task->latencies[task->requests++] = now - due;
		if (now > task->end_ns)
			break;
	}
}

static void *work(void *shared)
{
	struct task *task = shared;

	if (task->every_ns)
		serve(task);
	while (!task->every_ns && clock_ns(CLOCK_MONOTONIC) < task->end_ns)
		;
	task->ended_ns = clock_ns(CLOCK_MONOTONIC);
	if (task->cpu_stat)
		task->throttled = read_throttled(task->cpu_stat);
	if (task->thread) {
		/* A thread leaves no zombie to ask, so it must not wait again after this reading.
		 */
		sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ TOP_PRIORITY });
		add_waits(task, "/proc/thread-self/schedstat");
	}
	return NULL;
}

/* The kernel's header for struct sched_attr cannot be included beside the C library's. */
static void set_budget(int64_t ns)
{
	struct {
		uint32_t size, policy;
		uint64_t flags, nice_and_priority, runtime, deadline, period;
	} attr = { sizeof(attr), SCHED_DEADLINE, .runtime = ns, .deadline = NS_PER_SEC / 10 };

	if (syscall(SYS_sched_setattr, 0, &attr, 0))
		err(1, "cannot become a deadline task");
}

static void live(struct task *task)
{
	pthread_t thread;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_TIMERSLACK, 1);
	if (task->limit)
		move_process(open_cgroup(task->limit), 0);
	if (setpriority(PRIO_PROCESS, 0, task->nice) ||
	    (task->fifo && sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ task->fifo })))
		err(1, "cannot set the priority");
	if (task->budget_ns)
		set_budget(task->budget_ns);
	if (!task->thread)
		work(task);
	else if (pthread_create(&thread, NULL, work, task) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
	_exit(0);
}

/* The child inherits the CPU, so that it never runs on another. */
static void start(struct task *task, const cpu_set_t *all)
{
	pid_t pid;

	/* The tasks that have started must not hold up the start of the others. */
	sched_setscheduler(0,
			   SCHED_FIFO | (task->fifo || task->budget_ns ? 0 : SCHED_RESET_ON_FORK),
			   &(struct sched_param){ TOP_PRIORITY });
	if (task->cpu >= 0)
		pin_to(task->cpu);
	task->born_ns = clock_ns(CLOCK_MONOTONIC);
	pid = fork_into(task->cgroup);
	if (!pid)
		live(task);
	task->pid = pid;
	sched_setaffinity(0, sizeof(*all), all);
}

static int by_value(const void *a, const void *b)
{
	return (*(int64_t *)a > *(int64_t *)b) - (*(int64_t *)a < *(int64_t *)b);
}

/* A zombie's statistics have its last wait too. */
static void report(struct task *task)
{
	int64_t *sorted = task->latencies, last;
	siginfo_t info;
	char path[64];

	waitid(P_PID, task->pid, &info, WEXITED | WNOWAIT);
	snprintf(path, sizeof(path), "/proc/%d/schedstat", task->pid);
	add_waits(task, path);
	reap(task->pid);
	/* The kernel leaves out stolen time, and the clock leaves out the time that exiting takes.
	 */
	task->ran_ns = MAX(task->ran_ns, task->ended_ns - task->born_ns - task->waited_ns);
	qsort(sorted, task->requests, sizeof(*sorted), by_value);
	last = task->requests ? task->requests - 1 : 0;
	printf("%jd %jd %jd %jd %jd %jd %jd\n", (intmax_t)task->waited_ns, (intmax_t)task->runs,
	       (intmax_t)task->ran_ns, (intmax_t)sorted[last / 2],
	       (intmax_t)sorted[last * 99 / 100], (intmax_t)sorted[last],
	       (intmax_t)task->throttled);
}

int main(int argc, char **argv)
{
	const char *cpu_stat = getenv("CPU_STAT");
	int count = argc - 2;
	struct task *tasks;
	int64_t end_ns;
	cpu_set_t all;

	if (count < 1)
		errx(2, "usage: cgwait MS TASK...");
	tasks = mmap(NULL, count * sizeof(*tasks), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (tasks == MAP_FAILED || sched_getaffinity(0, sizeof(all), &all))
		err(1, "cannot set up");
	end_ns = clock_ns(CLOCK_MONOTONIC) + atol(argv[1]) * 1000000;
	for (int i = 0; i < count; i++) {
		parse(&tasks[i], argv[2 + i]);
		tasks[i].end_ns = end_ns;
		tasks[i].cpu_stat = cpu_stat ? open_cpu_stat(&tasks[i], cpu_stat) : NULL;
		start(&tasks[i], &all);
	}
	for (int i = 0; i < count; i++)
		report(&tasks[i]);
	return 0;
}
