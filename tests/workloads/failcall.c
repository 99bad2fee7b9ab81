/*
 * failcall LOG POINT COMMAND...: runs a dynamically linked command and makes one of its system
 * calls fail with ENFILE. POINT is a call as an earlier log named it, or "-" for none. The log has:
 *
 *   call POINT     a call that could be made to fail, such as "socket 1 #2": the second Unix socket
 *   failed POINT   the one that was
 *   leak WHAT      a descriptor, kernel mapping or new directory that the command left at its exit
 *
 * Only calls made through libc by the command's own threads count, which leaves out the loader and
 * the sanitizers. Those would not run under ptrace, so the calls are caught with seccomp.
 */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "spawn.h"

enum { LISTENER_FD = 200, MAX_NAMES = 4096, NAME_SIZE = 2 * PATH_MAX + 32 };

/* What tells one use of a call from another. */
enum detail { NOTHING, FIRST_NUMBER, BPF_COMMAND, PATH, PATH_AT, DIRECTORY, MAPPED_FILE };

/* clang-format off */
#define CALL(name, detail) { #name, SYS_##name, detail }
static const struct call {
	const char *name;
	int number;
	enum detail detail;
} calls[] = {
	CALL(bpf, BPF_COMMAND), CALL(perf_event_open, NOTHING), CALL(mmap, MAPPED_FILE),
	CALL(openat, PATH_AT), CALL(mkdirat, PATH_AT), CALL(getdents64, DIRECTORY),
	CALL(ioctl, NOTHING), CALL(prlimit64, NOTHING), CALL(pipe2, NOTHING),
	CALL(epoll_create1, NOTHING), CALL(epoll_ctl, NOTHING), CALL(eventfd2, NOTHING),
	CALL(timerfd_create, NOTHING), CALL(timerfd_settime, NOTHING), CALL(signalfd4, NOTHING),
	CALL(inotify_init1, NOTHING), CALL(memfd_create, NOTHING), CALL(pidfd_open, NOTHING),
	CALL(clone, NOTHING), CALL(clone3, NOTHING), CALL(fsopen, NOTHING), CALL(fsmount, NOTHING),
	CALL(socket, FIRST_NUMBER), CALL(socketpair, NOTHING), CALL(bind, NOTHING),
	CALL(listen, NOTHING), CALL(exit_group, NOTHING),
#ifdef SYS_mkdir
	CALL(mkdir, PATH),
#endif
};
/* clang-format on */

enum { CALLS = sizeof(calls) / sizeof(calls[0]) };

struct watch {
	pid_t pid;
	FILE *log;
	const char *point;
	unsigned long libc_start, libc_end;
	char *names[MAX_NAMES], *made[MAX_NAMES];
	int uses[MAX_NAMES], made_count;
};

/* Stops until the parent has taken the listener. */
static void run_watched(char **command)
{
	struct sock_filter code[CALLS + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[CALLS + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
	};
	int listener;

	for (int i = 0; i < CALLS; i++)
		code[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
							   calls[i].number, CALLS - i, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			   &(struct sock_fprog){ CALLS + 3, code });
	if (listener < 0 || dup3(listener, LISTENER_FD, O_CLOEXEC) < 0)
		err(1, "seccomp");
	kill(getpid(), SIGSTOP);
	execvp(command[0], command);
	err(127, "%s", command[0]);
}

static const char *proc_path(const struct watch *watch, const char *name, long number)
{
	static char path[64];

	snprintf(path, sizeof(path), number < 0 ? "/proc/%d/%s" : "/proc/%d/%s/%ld", watch->pid,
		 name, number);
	return path;
}

/* Notes where libc's code is; at the exit, also logs what is still mapped from the kernel. */
static void read_mappings(struct watch *watch, bool exiting)
{
	FILE *maps = fopen(proc_path(watch, "maps", -1), "re");
	char line[PATH_MAX];

	while (maps && fgets(line, sizeof(line), maps)) {
		if (strstr(line, " r-xp ") && strstr(line, "/libc.so"))
			sscanf(line, "%lx-%lx", &watch->libc_start, &watch->libc_end);
		if (exiting && strstr(line, "anon_inode:"))
			fprintf(watch->log, "leak of a mapping of %s", strstr(line, "anon_inode:"));
	}
	if (maps)
		fclose(maps);
}

static void name_descriptor(const struct watch *watch, int fd, char name[PATH_MAX])
{
	ssize_t len = readlink(proc_path(watch, "fd", fd), name, PATH_MAX - 1);

	name[len > 0 ? len : 0] = '\0';
}

static void log_leaks(struct watch *watch)
{
	DIR *fds = opendir(proc_path(watch, "fd", -1));
	char name[PATH_MAX];

	for (struct dirent *entry; fds && (entry = readdir(fds));) {
		if (atoi(entry->d_name) <= STDERR_FILENO)
			continue;
		name_descriptor(watch, atoi(entry->d_name), name);
		fprintf(watch->log, "leak of a descriptor of %s\n", name);
	}
	if (fds)
		closedir(fds);
	read_mappings(watch, true);
	for (int i = 0; i < watch->made_count; i++)
		if (access(watch->made[i], F_OK) == 0)
			fprintf(watch->log, "leak of the directory %s\n", watch->made[i]);
}

static void read_text(const struct watch *watch, __u64 address, char text[PATH_MAX])
{
	int memory = open(proc_path(watch, "mem", -1), O_RDONLY | O_CLOEXEC);
	ssize_t len = pread(memory, text, PATH_MAX - 1, (off_t)address);

	text[len > 0 ? len : 0] = '\0';
	close(memory);
}

static void read_path(const struct watch *watch, int dir, __u64 address, char *path)
{
	char given[PATH_MAX], base[PATH_MAX] = "";

	read_text(watch, address, given);
	if (given[0] != '/' && dir != AT_FDCWD)
		name_descriptor(watch, dir, base);
	sprintf(path, "%s%s%s", base, *base ? "/" : "", given);
}

/* "map NAME" and "program NAME" make one; any other command goes by its number. */
static void name_bpf_command(const struct watch *watch, int command, __u64 attr, char *detail)
{
	char name[PATH_MAX];

	if (command == BPF_MAP_CREATE) {
		read_text(watch, attr + offsetof(union bpf_attr, map_name), name);
		sprintf(detail, "map '%s'", name);
	} else if (command == BPF_PROG_LOAD) {
		read_text(watch, attr + offsetof(union bpf_attr, prog_name), name);
		sprintf(detail, "program '%s'", name);
	} else {
		sprintf(detail, "%d", command);
	}
}

/* Numbers in paths differ from run to run, so each becomes N. */
static void blur_numbers(char *path)
{
	char *to = path;

	for (const char *at = path; *at; at++)
		if (!isdigit(*at) || !isdigit(at[1]))
			*to++ = isdigit(*at) ? 'N' : *at;
	*to = '\0';
}

static void name_call(struct watch *watch, const struct call *call, const __u64 *args, char *name)
{
	char *detail = name + sprintf(name, "%s%s", call->name, call->detail ? " " : "");

	if (call->detail == FIRST_NUMBER)
		sprintf(detail, "%d", (int)args[0]);
	else if (call->detail == BPF_COMMAND)
		name_bpf_command(watch, (int)args[0], args[1], detail);
	else if (call->detail == MAPPED_FILE || call->detail == DIRECTORY)
		name_descriptor(watch, (int)args[call->detail == DIRECTORY ? 0 : 4], detail);
	else if (call->detail == PATH)
		read_path(watch, AT_FDCWD, args[0], detail);
	else if (call->detail == PATH_AT)
		read_path(watch, (int)args[0], args[1], detail);
	if (strstr(call->name, "mkdir") && access(detail, F_OK) && watch->made_count < MAX_NAMES)
		watch->made[watch->made_count++] = strdup(detail);
	if (strchr(detail, '/'))
		blur_numbers(detail);
}

/* Counts from 1. */
static int count_use(struct watch *watch, const char *name)
{
	int i = 0;

	while (i < MAX_NAMES - 1 && watch->names[i] && strcmp(watch->names[i], name) != 0)
		i++;
	if (!watch->names[i])
		watch->names[i] = strdup(name);
	return ++watch->uses[i];
}

static bool should_fail(struct watch *watch, const struct seccomp_notif *request)
{
	const struct seccomp_data *data = &request->data;
	const struct call *call = calls;
	char name[NAME_SIZE];
	bool chosen;

	if (access(proc_path(watch, "task", request->pid), F_OK))
		return false;
	if (data->nr == SYS_exit_group) {
		log_leaks(watch);
		return false;
	}
	if (!watch->libc_end)
		read_mappings(watch, false);
	if (data->instruction_pointer < watch->libc_start ||
	    data->instruction_pointer >= watch->libc_end ||
	    (data->nr == SYS_mmap && data->args[3] & MAP_ANONYMOUS))
		return false;
	while (call->number != data->nr)
		call++;
	name_call(watch, call, data->args, name);
	sprintf(name + strlen(name), " #%d", count_use(watch, name));
	chosen = strcmp(name, watch->point) == 0;
	fprintf(watch->log, "%s %s\n", chosen ? "failed" : "call", name);
	return chosen;
}

static void answer(struct watch *watch, int listener)
{
	struct seccomp_notif_resp response = { 0 };
	struct seccomp_notif request = { 0 };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request))
		return;
	response.id = request.id;
	if (should_fail(watch, &request))
		response.error = -ENFILE;
	else
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

/* Answers until the command ends, and passes SIGTERM on to it. */
static void supervise(struct watch *watch)
{
	enum { ENDED, CALLED, SIGNALLED };
	struct pollfd fds[3] = { { .fd = syscall(SYS_pidfd_open, watch->pid, 0),
				   .events = POLLIN } };
	struct signalfd_siginfo info;
	sigset_t term;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	waitpid(watch->pid, NULL, WUNTRACED);
	fds[CALLED] = fds[SIGNALLED] = fds[ENDED];
	fds[CALLED].fd = syscall(SYS_pidfd_getfd, fds[ENDED].fd, LISTENER_FD, 0);
	fds[SIGNALLED].fd = signalfd(-1, &term, 0);
	if (fds[CALLED].fd < 0 || fds[SIGNALLED].fd < 0)
		err(125, "cannot watch the command");
	kill(watch->pid, SIGCONT);
	while (poll(fds, 3, -1) > 0 && !fds[ENDED].revents) {
		if (fds[CALLED].revents & POLLIN)
			answer(watch, fds[CALLED].fd);
		if (fds[SIGNALLED].revents && read(fds[SIGNALLED].fd, &info, sizeof(info)) > 0)
			kill(watch->pid, SIGTERM);
	}
}

int main(int argc, char **argv)
{
	static struct watch watch;
	int status;

	if (argc < 4)
		errx(2, "usage: failcall LOG POINT COMMAND...");
	watch.point = argv[2];
	watch.pid = fork_into("-");
	if (!watch.pid)
		run_watched(argv + 3);
	watch.log = fopen(argv[1], "we");
	if (!watch.log)
		err(125, "%s", argv[1]);
	setlinebuf(watch.log);
	supervise(&watch);
	waitpid(watch.pid, &status, 0);
	/* A command that aborted could not remove its cgroups. */
	for (int i = watch.made_count; WIFSIGNALED(status) && i-- > 0;)
		rmdir(watch.made[i]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
