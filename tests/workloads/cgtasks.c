/*
 * cgtasks: processes and threads with known answers. All run in CGROUP, which is as for cgload.
 *
 *   cgtasks family CGROUP N      "parent" and its children "one" and "two", with N and 2N marks;
 *                                "two" has them in its threads "a" (N/2) and "b" (the rest)
 *   cgtasks held   CGROUP N      the same, but "two" alone, and only once it gets SIGUSR1
 *   cgtasks brief  CGROUP COUNT  COUNT children that call exec, and so are named "exe"
 *   cgtasks reuse  CGROUP N      "first" with N marks, and then "second" with 2N, under one pid
 *   cgtasks crowd  CGROUP COUNT  COUNT threads, one after another, with a mark each
 *   cgtasks move   CGROUP N TO   "mover" has N marks, moves to the cgroup TO, and has 2N there
 *   cgtasks rivals CGROUP MS CPU "big" and "small" spin on CPU for 3 MS and for MS of CPU time
 *   cgtasks busy   CGROUP MS     "server" for MS: its thread "spinner" spins, and "napper" naps
 *   cgtasks named  CGROUP N NAME a process of this name with N marks
 *
 * A mark is a page fault and a call of sched_get_priority_min(), as in cgload. Tasks print
 * "NAME PID TID NUMBER", with their marks or, for rivals, the kernel's total of their waits in ns.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "spawn.h"

struct job {
	const char *name;
	long number;
	pthread_barrier_t *start; /* waited for twice, once it has printed; may be NULL */
};

static void say(const char *name, long number)
{
	dprintf(STDOUT_FILENO, "%s %d %d %ld\n", name, getpid(), gettid(), number);
}

static void mark(long count)
{
	long page = sysconf(_SC_PAGESIZE);
	volatile char *memory = mmap(NULL, (count + 1) * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++) {
		memory[i * page] = 1;
		syscall(SYS_sched_get_priority_min, SCHED_OTHER);
	}
}

static void *marker(void *context)
{
	const struct job *job = context;

	prctl(PR_SET_NAME, job->name);
	say(job->name, job->number);
	for (int i = 0; job->start && i < 2; i++)
		pthread_barrier_wait(job->start);
	mark(job->number);
	return NULL;
}

static pthread_t start_thread(void *(*work)(void *), void *context)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, context))
		errx(1, "cannot start a thread");
	return thread;
}

/* pid is 0 for any. */
static pid_t start_process(void *(*work)(void *), void *context, pid_t pid)
{
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = pid ? (unsigned long)&pid : 0,
				   .set_tid_size = pid != 0 };
	pid_t child = pid ? (pid_t)syscall(SYS_clone3, &args, sizeof(args)) : fork();

	if (child < 0)
		err(1, "cannot start a process");
	if (!child) {
		work(context);
		_exit(0);
	}
	return child;
}

static void two_threads(long marks, bool held)
{
	pthread_barrier_t start;
	struct job a = { "a", marks / 2, &start }, b = { "b", 2 * marks - marks / 2, &start };
	pthread_t threads[2];
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	prctl(PR_SET_NAME, "two");
	pthread_barrier_init(&start, NULL, 3);
	threads[0] = start_thread(marker, &a);
	threads[1] = start_thread(marker, &b);
	pthread_barrier_wait(&start);
	say("two", 2 * marks);
	if (held)
		sigwaitinfo(&go, NULL);
	pthread_barrier_wait(&start);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

static void *second_child(void *marks)
{
	two_threads(*(long *)marks, false);
	return NULL;
}

static void family(long marks)
{
	pid_t one = start_process(marker, &(struct job){ "one", marks, NULL }, 0);

	reap(start_process(second_child, &marks, 0));
	reap(one);
}

static void *exec_self(void *number)
{
	execl("/proc/self/exe", "cgtasks", "exec", (char *)number, NULL);
	err(1, "exec");
}

static void brief(long count)
{
	for (long i = 0; i < count; i++)
		reap(start_process(exec_self, (char[]){ (char)('1' + i % 9), 0 }, 0));
}

static void reuse(long marks)
{
	pid_t pid = start_process(marker, &(struct job){ "first", marks, NULL }, 0);

	reap(pid);
	reap(start_process(marker, &(struct job){ "second", 2 * marks, NULL }, pid));
}

static void *one_call(void *unused)
{
	syscall(SYS_sched_get_priority_min, SCHED_OTHER);
	return unused;
}

static void crowd(long count)
{
	pin_to(sched_getcpu());
	for (long i = 0; i < count; i++)
		pthread_join(start_thread(one_call, NULL), NULL);
}

static void move(long marks, const char *to)
{
	marker(&(struct job){ "mover", marks, NULL });
	move_process(open_cgroup(to), 0);
	mark(2 * marks);
}

static long ms_of(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void *spinner(void *context)
{
	const struct job *job = context;
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	char line[128];

	prctl(PR_SET_NAME, job->name);
	while (ms_of(CLOCK_THREAD_CPUTIME_ID) < job->number)
		;
	/* From here on nothing preempts it, so it has no wait that the total would lack. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	if (!file || !fgets(line, sizeof(line), file))
		err(1, "schedstat");
	say(job->name, strtol(line + strcspn(line, " "), NULL, 10));
	fclose(file);
	return NULL;
}

static void rivals(long ms, int cpu)
{
	pid_t big;

	pin_to(cpu);
	big = start_process(spinner, &(struct job){ "big", 3 * ms, NULL }, 0);
	reap(start_process(spinner, &(struct job){ "small", ms, NULL }, 0));
	reap(big);
}

static void *napper(void *unused)
{
	prctl(PR_SET_NAME, "napper");
	while (!usleep(10000))
		;
	return unused;
}

static void *server(void *ms)
{
	prctl(PR_SET_NAME, "server");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	start_thread(napper, NULL);
	pthread_join(start_thread(spinner, &(struct job){ "spinner", *(long *)ms, NULL }), NULL);
	return NULL;
}

static void busy(long ms)
{
	pid_t pid = start_process(server, &ms, 0);

	while (!waitpid(pid, NULL, WNOHANG))
		usleep(10000);
}

static void run(const char *mode, long number, const char *more)
{
	if (strcmp(mode, "family") == 0)
		family(number);
	else if (strcmp(mode, "held") == 0)
		two_threads(number, true);
	else if (strcmp(mode, "brief") == 0)
		brief(number);
	else if (strcmp(mode, "reuse") == 0)
		reuse(number);
	else if (strcmp(mode, "crowd") == 0)
		crowd(number);
	else if (strcmp(mode, "busy") == 0)
		busy(number);
	else if (more && strcmp(mode, "move") == 0)
		move(number, more);
	else if (more && strcmp(mode, "rivals") == 0)
		rivals(number, (int)strtol(more, NULL, 10));
	else if (more && strcmp(mode, "named") == 0)
		marker(&(struct job){ more, number, NULL });
	else
		errx(2, "no such mode: %s", mode);
}

int main(int argc, char **argv)
{
	pid_t pid;

	if (argc == 3 && strcmp(argv[1], "exec") == 0) {
		say("exe", strtol(argv[2], NULL, 10));
		mark(strtol(argv[2], NULL, 10));
		return 0;
	}
	if (argc < 4)
		errx(2, "usage: cgtasks MODE CGROUP NUMBER [MORE]; see cgtasks.c");
	/* Otherwise two tasks that write to a file at once can overwrite each other. */
	fcntl(STDOUT_FILENO, F_SETFL, fcntl(STDOUT_FILENO, F_GETFL) | O_APPEND);
	pid = fork_into(argv[2]);
	if (!pid) {
		prctl(PR_SET_NAME, "parent");
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		run(argv[1], strtol(argv[3], NULL, 10), argv[4]);
		_exit(0);
	}
	reap(pid);
	return 0;
}
