/*
 * Threads that are blocked on something other than a socket, or are idle.
 *
 * cglock KIND FILE HOLDER WAITER MS
 *   A process in the cgroup HOLDER takes a lock, and one in WAITER asks for it and prints
 *   "waiting". The first lets go MS after a SIGUSR1 to this process. The second then prints the
 *   nanoseconds for which it slept. KIND is flock, posix, ofd, pi, robust, or:
 *     mutex   a plain mutex, between two threads in WAITER
 *     vfork   no lock, but an uninterruptible wait for a child
 *
 * cglock idle CGROUP THREADS
 *   Threads wait on condition variables, semaphores, timers, pipes and socket pairs, and prints
 *   "idle". The first five of them are given work now and then.
 */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "own_clock.h"
#include "spawn.h"

struct scene {
	const char *kind, *file;
	pthread_mutex_t mutex;
	sem_t is_held, may_end;
};

static bool is(const struct scene *scene, const char *kind)
{
	return strcmp(scene->kind, kind) == 0;
}

static void lock(struct scene *scene, int fd)
{
	struct flock whole = { .l_type = F_WRLCK };
	int failed;

	if (is(scene, "flock"))
		failed = flock(fd, LOCK_EX);
	else if (is(scene, "posix") || is(scene, "ofd"))
		failed = fcntl(fd, is(scene, "ofd") ? F_OFD_SETLKW : F_SETLKW, &whole);
	else
		failed = pthread_mutex_lock(&scene->mutex);
	if (failed)
		errx(1, "cannot lock");
}

static void *hold(void *context)
{
	struct scene *scene = context;
	int fd = open(scene->file, O_RDWR | O_CREAT, 0600);

	lock(scene, fd);
	sem_post(&scene->is_held);
	sem_wait(&scene->may_end);
	pthread_mutex_unlock(&scene->mutex);
	close(fd);
	return NULL;
}

static int await_end(void *scene)
{
	return sem_wait(&((struct scene *)scene)->may_end);
}

static void suffer(struct scene *scene)
{
	static char stack[1 << 16];
	int fd = open(scene->file, O_RDWR | O_CREAT, 0600);
	long long before;
	pthread_t holder;

	if (is(scene, "mutex"))
		pthread_create(&holder, NULL, hold, scene);
	if (!is(scene, "vfork"))
		sem_wait(&scene->is_held);
	pin_to(sched_getcpu());
	puts("waiting");
	before = asleep_ns();
	if (is(scene, "vfork"))
		clone(await_end, stack + sizeof(stack), CLONE_VFORK, scene);
	else
		lock(scene, fd);
	printf("slept %lld\n", asleep_ns() - before);
}

static void init_mutex(struct scene *scene)
{
	pthread_mutexattr_t kind;

	pthread_mutexattr_init(&kind);
	if (!is(scene, "mutex"))
		pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
	if (is(scene, "pi"))
		pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
	if (is(scene, "robust"))
		pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&scene->mutex, &kind);
}

/* The C library's own fork() tells the child its thread id, which a mutex records. */
static pid_t fork_and_move(const char *cgroup)
{
	pid_t pid = fork();

	if (!pid)
		move_process(open_cgroup(cgroup), 0);
	return pid;
}

static void contend(char **words)
{
	struct scene *scene = mmap(NULL, sizeof(*scene), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sigset_t go;
	pid_t waiter;

	*scene = (struct scene){ .kind = words[0], .file = words[1] };
	init_mutex(scene);
	sem_init(&scene->is_held, true, 0);
	sem_init(&scene->may_end, true, 0);
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	if (!is(scene, "mutex") && !is(scene, "vfork") && !fork_and_move(words[2]))
		_exit(!!hold(scene));
	waiter = fork_and_move(words[3]);
	if (!waiter) {
		suffer(scene);
		_exit(0);
	}
	sigwait(&go, &(int){ 0 });
	usleep(atoi(words[4]) * 1000);
	sem_post(&scene->may_end);
	reap(waiter);
	wait(NULL);
	unlink(scene->file);
}

enum { ON_CONDITION, ON_SEMAPHORE, ON_PIPE, ON_PAIR, ON_TIMER, IDLE_KINDS };

static struct {
	pthread_mutex_t mutex;
	pthread_cond_t condition;
	sem_t semaphore;
	int pipe[2], pair[2];
} pool = { .mutex = PTHREAD_MUTEX_INITIALIZER, .condition = PTHREAD_COND_INITIALIZER };

static void *stay_idle(void *number)
{
	long kind = (long)number % IDLE_KINDS;
	char byte;

	for (;;) {
		if (kind == ON_CONDITION) {
			pthread_mutex_lock(&pool.mutex);
			pthread_cond_wait(&pool.condition, &pool.mutex);
			pthread_mutex_unlock(&pool.mutex);
		} else if (kind == ON_SEMAPHORE) {
			sem_wait(&pool.semaphore);
		} else if (kind == ON_TIMER) {
			poll(NULL, 0, (long)number < IDLE_KINDS ? 20 : -1);
		} else if (read(kind == ON_PIPE ? pool.pipe[0] : pool.pair[0], &byte, 1) != 1) {
			return NULL;
		}
	}
}

static void idle(const char *cgroup, long threads)
{
	pthread_attr_t small;
	pthread_t thread;

	move_process(open_cgroup(cgroup), 0);
	if (pipe(pool.pipe) || socketpair(AF_UNIX, SOCK_STREAM, 0, pool.pair))
		err(1, "cannot make a pipe");
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
	pthread_attr_setguardsize(&small, 0);
	for (long i = 0; i < threads; i++)
		if (pthread_create(&thread, &small, stay_idle,
				   (void *)(i < 10 * IDLE_KINDS ? i : IDLE_KINDS + ON_TIMER)))
			errx(1, "cannot start thread %ld", i);
	puts("idle");
	while (write(pool.pipe[1], "", 1) == 1 && write(pool.pair[1], "", 1) == 1) {
		pthread_cond_signal(&pool.condition);
		sem_post(&pool.semaphore);
		usleep(30000);
	}
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	if (argc == 4 && strcmp(argv[1], "idle") == 0)
		idle(argv[2], atol(argv[3]));
	else if (argc == 6)
		contend(argv + 1);
	else
		errx(2, "see the top of cglock.c");
	return 0;
}
