#include "cgroup/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/vec.h"

enum { POLL_MS = 5, GRACE_MS = 2000, REMOVE_MS = 1000 };

/* Why the child could not exec the command. */
struct failure {
	int code;
	int joining;
};

void workload_init(struct workload *workload)
{
	*workload = (struct workload){ 0 };
	getrlimit(RLIMIT_NOFILE, &workload->descriptors);
}

static void pause_briefly(void)
{
	struct timespec pause = timespec_of(POLL_MS * NS_PER_MS);

	nanosleep(&pause, NULL);
}

/* The directories at and below top, children first. */
static struct strings list_cgroups(char *top)
{
	FTS *walk =
		fts_open((char *[]){ top, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	struct strings found = { 0 };

	if (!walk)
		return found;
	for (FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_DP)
			strings_add(&found, entry->fts_path);
	fts_close(walk);
	return found;
}

static bool has_our_pid(const char *directory)
{
	char *pids = file_read("%s/cgroup.procs", directory), *rest = pids;
	bool found = false;

	for (char *line; !found && (line = strsep(&rest, "\n"));)
		found = strtol(line, NULL, 10) == getpid();
	free(pids);
	return found;
}

/* Our cgroup according to procfs, which is right unless the mount is from another namespace. */
static char *cgroup_from_procfs(const struct cgroup_mount *mount, const struct host_paths *paths)
{
	char *text = file_read("%s/self/cgroup", paths->procfs), *rest = text, *directory = NULL;

	for (char *line; !directory && (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, ":/");

		if (path && strtol(line, NULL, 10) == mount->hierarchy)
			directory = xasprintf("%s%s", mount->path, path[2] ? path + 1 : "");
	}
	free(text);
	return directory;
}

static char *own_cgroup(const struct cgroup_mount *mount, const struct host_paths *paths)
{
	char *directory = cgroup_from_procfs(mount, paths);
	struct strings all;

	if (directory && !strstr(directory, "/../") && has_our_pid(directory))
		return directory;
	free(directory);
	directory = NULL;
	all = list_cgroups(mount->path);
	vec_each(each, &all)
		if (!directory && has_our_pid(*each))
			directory = xstrdup(*each);
	strings_free(&all);
	return directory;
}

static int explain_mkdir(struct error *err, int code, const char *parent)
{
	const char *cure = "select existing cgroups with -a or -G, so that the command only sets "
			   "the duration";

	if (code == EACCES || code == EPERM)
		return error_set(
			err, -code,
			"may not make a cgroup for the command in %s; run as root, or in a "
			"cgroup of your own (systemd-run --user --scope cgperf ...), or %s",
			parent, cure);
	return error_set(err, -code, "cannot make a cgroup for the command in %s: %s; %s", parent,
			 strerror(code), cure);
}

int workload_make_cgroup(struct workload *workload, const struct cgroup_mount *mount,
			 const struct host_paths *paths, struct error *err)
{
	char *parent = own_cgroup(mount, paths), *directory;
	int code;

	if (!parent)
		return error_set(err, -ENOENT,
				 "our own cgroup is not under %s, so the command cannot get one "
				 "below it; select existing cgroups with -a or -G",
				 mount->path);
	/* The name is taken if an earlier run was killed, or one runs in another pid namespace. */
	directory = xasprintf("%s/cgperf-%d", parent, getpid());
	for (int n = 2; (code = mkdir(directory, 0755) ? errno : 0) == EEXIST; n++) {
		free(directory);
		directory = xasprintf("%s/cgperf-%d-%d", parent, getpid(), n);
	}
	if (code) {
		explain_mkdir(err, code, parent);
		free(directory);
	} else {
		workload->directory = directory;
		workload->path = directory + strlen(mount->path);
		workload->v1 = mount->mode == CGROUP_V1;
	}
	free(parent);
	return -code;
}

/* Safe after a fork. The pid "0" stands for the caller. Sets errno if it fails. */
static bool move_into(int cgroup, const char *pid)
{
	int fd = openat(cgroup, "cgroup.procs", O_WRONLY | O_CLOEXEC);
	bool moved = fd >= 0 && write(fd, pid, strlen(pid)) > 0;

	if (fd >= 0)
		close(fd);
	return moved;
}

static _Noreturn void exec_command(const struct workload *workload, char *const argv[], int join,
				   int report)
{
	struct failure failure = { .joining = join >= 0 && !move_into(join, "0") };
	sigset_t none;

	if (!failure.joining) {
		if (workload->descriptors.rlim_cur)
			setrlimit(RLIMIT_NOFILE, &workload->descriptors);
		signal(SIGPIPE, SIG_DFL);
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		execvp(argv[0], argv);
	}
	failure.code = errno;
	TEMP_FAILURE_RETRY(write(report, &failure, sizeof(failure)));
	_exit(!failure.joining && failure.code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static pid_t spawn(const struct workload *workload, char *const argv[], int cgroup, int report)
{
	struct clone_args args = { .flags = CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = cgroup };
	bool born_there = cgroup >= 0 && !workload->v1;
	pid_t pid = born_there ? (pid_t)syscall(SYS_clone3, &args, sizeof(args)) : -1;

	/* Container runtimes' seccomp filters hide clone3. Any other refusal recurs on joining. */
	if (pid < 0) {
		born_there = false;
		pid = fork();
	}
	if (pid == 0)
		exec_command(workload, argv, born_there ? -1 : cgroup, report);
	return pid;
}

static bool collect(struct workload *workload, int flags)
{
	int status;

	if (!workload->pid)
		return true;
	if (TEMP_FAILURE_RETRY(waitpid(workload->pid, &status, flags)) <= 0)
		return false;
	workload->pid = 0;
	workload->status =
		WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
	return true;
}

static int launch(struct workload *workload, char *const argv[], int cgroup, struct error *err)
{
	struct failure failure;
	int report[2], ret = 0;
	pid_t pid;

	if (pipe2(report, O_CLOEXEC))
		return error_errno(err, "cannot run '%s'", argv[0]);
	pid = spawn(workload, argv, cgroup, report[1]);
	if (pid < 0)
		ret = error_errno(err, "cannot run '%s'", argv[0]);
	else
		workload->pid = pid;
	close(report[1]);
	/* A successful exec closes the pipe. */
	if (TEMP_FAILURE_RETRY(read(report[0], &failure, sizeof(failure))) == sizeof(failure)) {
		collect(workload, 0);
		errno = failure.code;
		ret = failure.joining ? error_errno(err, "cannot move the command into %s",
						    workload->directory)
				      : error_errno(err, "cannot run '%s'", argv[0]);
	}
	close(report[0]);
	return ret;
}

int workload_start(struct workload *workload, char *const argv[], struct error *err)
{
	int cgroup = -1, ret;

	workload->status = EXIT_CANNOT_RUN;
	/* If whoever started us ignored SIGCHLD, the kernel would discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	if (workload->directory) {
		cgroup = open(workload->directory, O_DIRECTORY | O_CLOEXEC);
		if (cgroup < 0)
			return error_errno(err, "cannot open %s", workload->directory);
	}
	ret = launch(workload, argv, cgroup, err);
	if (cgroup >= 0)
		close(cgroup);
	if (!ret)
		workload->status = 0;
	return ret;
}

bool workload_reap(struct workload *workload)
{
	return collect(workload, WNOHANG);
}

void workload_stop(struct workload *workload, int signal)
{
	struct pollfd ended = { .events = POLLIN };

	if (workload_reap(workload))
		return;
	/* If this fails, poll() waits out the whole grace. */
	ended.fd = (int)syscall(SYS_pidfd_open, workload->pid, 0);
	kill(workload->pid, signal);
	TEMP_FAILURE_RETRY(poll(&ended, 1, GRACE_MS));
	if (ended.fd >= 0)
		close(ended.fd);
	if (workload_reap(workload))
		return;
	kill(workload->pid, SIGKILL);
	collect(workload, 0);
}

static void move_all_out(const char *directory, int target)
{
	char *pids = file_read("%s/cgroup.procs", directory), *rest = pids;

	/* A process outside our pid namespace is listed as 0, which would move us instead. */
	for (char *pid; (pid = strsep(&rest, "\n"));)
		if (strtol(pid, NULL, 10) > 0)
			move_into(target, pid);
	free(pids);
}

static int remove_one(const char *directory, int target)
{
	move_all_out(directory, target);
	return rmdir(directory) && errno != ENOENT ? errno : 0;
}

/* Returns 0, or why top is still there. A listing that failed does not count as an empty one. */
static int remove_subtree(char *top, int target)
{
	struct strings cgroups = list_cgroups(top);

	vec_each(directory, &cgroups)
		remove_one(*directory, target);
	strings_free(&cgroups);
	return remove_one(top, target);
}

static void remove_cgroup(char *directory)
{
	uint64_t deadline = now_ns() + REMOVE_MS * NS_PER_MS;
	char *parent = xasprintf("%s/..", directory);
	int target = open(parent, O_DIRECTORY | O_CLOEXEC), code;

	/* Processes may fork while they are moved, and one that is exiting cannot be moved. */
	while ((code = remove_subtree(directory, target)) == EBUSY && now_ns() < deadline)
		pause_briefly();
	if (code)
		log_warn("cannot remove the command's cgroup %s: %s", directory, strerror(code));
	if (target >= 0)
		close(target);
	free(parent);
}

void workload_free(struct workload *workload)
{
	if (!workload)
		return;
	workload_stop(workload, SIGTERM);
	if (workload->directory)
		remove_cgroup(workload->directory);
	free(workload->directory);
	workload->directory = NULL;
	workload->path = NULL;
}
