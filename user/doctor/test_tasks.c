#include "doctor/test_tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpuset.h"

enum { TURNS = 200, STEPS = 2000, TURNS_BETWEEN_NAPS = 12 };

/* They differ in every figure, so that a count charged to the wrong one shows. */
static const struct job {
	const char *name;
	uint64_t turn_ns;
	size_t pages; /* touched in each turn */
	bool divides; /* a chain of divisions retires far less than independent sums do */
} jobs[TEST_TASKS] = {
	{ "add", 1400000, 1, false },
	{ "divide", 700000, 3, true },
};

static void compute(const struct job *job)
{
	uint64_t a = UINT64_MAX, b = 3;

	for (uint64_t i = 0; i < STEPS; i++) {
		a = job->divides ? ~(a / b) : a + i;
		__asm__ volatile("" : "+r"(a), "+r"(b));
	}
}

static void touch_pages(size_t pages)
{
	size_t page = sysconf(_SC_PAGESIZE);
	volatile char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		_exit(1);
	for (size_t i = 0; i < pages; i++)
		memory[i * page] = 1;
	munmap((void *)memory, pages * page);
}

/* Turns vary in length, or they could fall in step with the kernel's rotation of groups. */
static void take_turn(const struct job *job, bool with_faults)
{
	uint64_t end = now_ns() + job->turn_ns / 2 + random() % job->turn_ns;

	if (with_faults)
		touch_pages(job->pages);
	while (now_ns() < end)
		compute(job);
}

static bool pass(int socket, bool with_faults)
{
	return send(socket, &with_faults, 1, MSG_NOSIGNAL) == 1;
}

static bool await(int socket, bool *with_faults)
{
	return recv(socket, with_faults, 1, 0) == 1;
}

static void lead(int control, int partner)
{
	bool with_faults;

	while (await(control, &with_faults)) {
		for (int turn = 0; turn < TURNS; turn++) {
			take_turn(&jobs[0], with_faults);
			if (!pass(partner, with_faults) || !await(partner, &with_faults))
				return;
		}
		pass(control, with_faults);
	}
}

static void follow(int partner)
{
	bool with_faults;

	while (await(partner, &with_faults)) {
		take_turn(&jobs[1], with_faults);
		pass(partner, with_faults);
	}
}

/* Each end stays open in one process only, so that the others notice if that one dies. */
static int fork_tasks(struct test_tasks *tasks, struct error *err)
{
	int control[2], partners[2], ret = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control))
		return error_errno(err, "cannot make a socket");
	tasks->control = control[0];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, partners)) {
		close(control[1]);
		return error_errno(err, "cannot make a socket");
	}
	for (int i = 0; i < TEST_TASKS; i++) {
		tasks->at[i].pid = fork();
		if (tasks->at[i].pid < 0)
			ret = error_errno(err, "cannot start a workload");
		if (tasks->at[i].pid)
			continue;
		close(control[0]);
		close(partners[!i]);
		if (i == 0) {
			lead(control[1], partners[0]);
		} else {
			close(control[1]);
			follow(partners[1]);
		}
		_exit(0);
	}
	close(control[1]);
	close(partners[0]);
	close(partners[1]);
	return ret;
}

/* Takes over path. Returns a descriptor of the directory, or a negative errno. */
static int make_cgroup(struct test_tasks *tasks, char *path, struct error *err)
{
	int fd;

	if (mkdir(path, 0755)) {
		fd = error_errno(err, "cannot make %s, which takes root and a writable mount",
				 path);
		free(path);
		return fd;
	}
	vec_push(&tasks->directories, path);
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? error_errno(err, "cannot open %s", path) : fd;
}

static int move_task(const struct test_task *task, struct error *err)
{
	int procs = openat(task->perf_cgroup, "cgroup.procs", O_WRONLY | O_CLOEXEC), ret = 0;

	if (procs < 0 || dprintf(procs, "%d", task->pid) < 0)
		ret = error_errno(err, "cannot move a workload into its cgroup");
	if (procs >= 0)
		close(procs);
	return ret;
}

/* Gives each task a cgroup in one hierarchy, which becomes its perf_cgroup. */
static int place_tasks(struct test_tasks *tasks, const char *mount, struct error *err)
{
	int ret = make_cgroup(tasks, xasprintf("%s/cgperf-verify-%d", mount, getpid()), err);
	const char *parent = ret < 0 ? NULL : tasks->directories.at[tasks->directories.len - 1];

	if (ret >= 0)
		close(ret);
	for (struct test_task *task = tasks->at; ret >= 0 && task < tasks->at + TEST_TASKS;
	     task++) {
		struct stat info = { 0 };

		if (task->perf_cgroup >= 0)
			close(task->perf_cgroup);
		ret = task->perf_cgroup =
			make_cgroup(tasks, xasprintf("%s/%s", parent, task->name), err);
		if (ret < 0)
			break;
		fstat(task->perf_cgroup, &info);
		task->cgroup_id = task->cgroup_id ?: info.st_ino;
		ret = move_task(task, err);
	}
	return ret;
}

static void init_tasks(struct test_tasks *tasks)
{
	*tasks = (struct test_tasks){ .control = -1 };
	for (int i = 0; i < TEST_TASKS; i++)
		tasks->at[i] = (struct test_task){ jobs[i].name, .perf_cgroup = -1 };
}

static int settle_tasks(struct test_tasks *tasks, const struct cgroup_mount *mount,
			const int cpus[TEST_TASKS], struct error *err)
{
	int ret = place_tasks(tasks, mount->path, err);

	if (!ret && mount->mode == CGROUP_HYBRID && mount->v1_paths[CONTROLLER_PERF_EVENT])
		ret = place_tasks(tasks, mount->v1_paths[CONTROLLER_PERF_EVENT], err);
	for (int i = 0; !ret && i < TEST_TASKS; i++) {
		struct cpuset only = { 0 };

		cpuset_add(&only, cpus[i]);
		if (cpuset_set_affinity(tasks->at[i].pid, &only))
			ret = error_errno(err, "cannot run a workload on CPU %d", cpus[i]);
	}
	return ret;
}

int test_tasks_start(struct test_tasks *tasks, const struct cgroup_mount *mount, int cpu,
		     struct error *err)
{
	init_tasks(tasks);
	return fork_tasks(tasks, err) ?: settle_tasks(tasks, mount, (int[]){ cpu, cpu }, err);
}

/* Both add, since two such threads compete for the same ports. */
static _Noreturn void spin(const volatile bool *naps)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		for (int turn = 0; turn < TURNS_BETWEEN_NAPS; turn++)
			take_turn(&jobs[0], false);
		if (naps && *naps)
			usleep(TURNS_BETWEEN_NAPS * jobs[0].turn_ns / 1000);
	}
}

int test_tasks_start_spinning(struct test_tasks *tasks, const struct cgroup_mount *mount,
			      const int cpus[TEST_TASKS], const volatile bool *naps,
			      struct error *err)
{
	init_tasks(tasks);
	for (int i = 0; i < TEST_TASKS; i++) {
		tasks->at[i].pid = fork();
		if (tasks->at[i].pid < 0)
			return error_errno(err, "cannot start a workload");
		if (!tasks->at[i].pid)
			spin(i ? naps : NULL);
	}
	return settle_tasks(tasks, mount, cpus, err);
}

int test_tasks_run(const struct test_tasks *tasks, bool with_faults, struct error *err)
{
	if (pass(tasks->control, with_faults) && await(tasks->control, &with_faults))
		return 0;
	return error_set(err, -ECHILD, "a workload was killed");
}

void test_tasks_stop(struct test_tasks *tasks)
{
	if (tasks->control >= 0)
		close(tasks->control);
	for (struct test_task *task = tasks->at; task < tasks->at + TEST_TASKS; task++) {
		if (task->pid > 0 && kill(task->pid, SIGKILL) == 0)
			waitpid(task->pid, NULL, 0);
		if (task->perf_cgroup >= 0)
			close(task->perf_cgroup);
	}
	for (size_t i = tasks->directories.len; i--;)
		rmdir(tasks->directories.at[i]);
	strings_free(&tasks->directories);
}
