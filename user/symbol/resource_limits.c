#include "symbol/resource_limits.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

struct rlimit limit_memory(uint64_t bytes)
{
	char *status = file_read("/proc/self/status");
	const char *used = status ? strstr(status, "VmData:") : NULL;
	struct rlimit usual = { RLIM_INFINITY, RLIM_INFINITY }, limited;

	getrlimit(RLIMIT_DATA, &usual);
	limited = usual;
	if (used)
		limited.rlim_cur = (strtoull(strchr(used, ':') + 1, NULL, 10) << 10) + bytes;
	if (limited.rlim_cur < usual.rlim_cur)
		setrlimit(RLIMIT_DATA, &limited);
	free(status);
	return usual;
}

void restore_memory_limit(const struct rlimit *usual)
{
	setrlimit(RLIMIT_DATA, usual);
}

static void limit_self(const struct child_limits *limits)
{
	struct timespec cpu = timespec_of(limits->cpu_ns);
	struct itimerval timer = { .it_value = { cpu.tv_sec, cpu.tv_nsec / 1000 } };

	limit_memory(limits->memory_bytes);
	prctl(PR_SET_DUMPABLE, 0);
	/* libdw would open whatever path a debug file names. */
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0 });
	signal(SIGPROF, SIG_DFL);
	setitimer(ITIMER_PROF, &timer, NULL);
}

char *run_in_child(void (*work)(const void *context, int out), const void *context,
		   const struct child_limits *limits, size_t *len)
{
	char *output;
	int ends[2];
	pid_t child;

	*len = 0;
	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	child = fork();
	if (child == 0) {
		limit_self(limits);
		work(context, ends[1]);
		_exit(0);
	}
	close(ends[1]);
	output = file_read_fd(ends[0], limits->output_bytes, len);
	close(ends[0]);
	if (child > 0) {
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	return output;
}
