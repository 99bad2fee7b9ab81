/* Starting a workload's tasks inside a cgroup. Every failure ends the program. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

static inline int open_cgroup(const char *cgroup)
{
	int dir = open(cgroup, O_RDONLY | O_DIRECTORY);

	if (dir < 0)
		err(1, "%s", cgroup);
	return dir;
}

/* Moves all of a process's threads; pid 0 is the caller. */
static inline void move_process(int dir, pid_t pid)
{
	int procs = openat(dir, "cgroup.procs", O_WRONLY);

	if (procs < 0 || dprintf(procs, "%d", pid) < 0)
		err(1, "cannot move process %d", pid);
	close(procs);
}

/*
 * On cgroup v2 the child is born inside, so nothing it does is charged anywhere else. v1 has no
 * such call: there the child moves itself before it returns. "-" is the caller's own cgroup.
 */
static inline pid_t fork_into(const char *cgroup)
{
	struct clone_args args = { .exit_signal = SIGCHLD };
	int dir = strcmp(cgroup, "-") != 0 ? open_cgroup(cgroup) : -1;
	struct statfs fs;
	pid_t pid;

	if (dir >= 0 && fstatfs(dir, &fs) == 0 && fs.f_type == CGROUP2_SUPER_MAGIC) {
		args.flags = CLONE_INTO_CGROUP;
		args.cgroup = dir;
	}
	pid = syscall(SYS_clone3, &args, sizeof(args));
	if (pid < 0)
		err(1, "clone3 into %s", cgroup);
	if (dir < 0)
		return pid;
	if (!pid && !args.flags)
		move_process(dir, 0);
	close(dir);
	return pid;
}

static inline void reap(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) < 0 || status)
		errx(1, "a workload failed");
}

static inline void pin_to(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot run on CPU %d", cpu);
}
