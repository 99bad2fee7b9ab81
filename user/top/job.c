#include "top/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHUNK = 65536 };

/* Ours after one more variable, which so takes precedence. The caller frees only the array. */
static char **environment_with(char *variable)
{
	size_t len = 0;
	char **all;

	while (environ[len])
		len++;
	all = xcalloc(len + 2, sizeof(*all));
	all[0] = variable;
	memcpy(all + 1, environ, len * sizeof(*all));
	return all;
}

/* Returns 0 or a positive errno, as posix_spawn() does. */
static int spawn(pid_t *pid, char **argv, int output, int columns)
{
	/* In the tarball, /proc/self/exe is the dynamic loader. */
	const char *self = secure_getenv("CGPERF_LAUNCHER") ?: "/proc/self/exe";
	char *width = xasprintf("COLUMNS=%d", columns), **environment = environment_with(width);
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none;
	int code;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
	code = posix_spawn(pid, self, &files, &attributes, argv, environment);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	free(environment);
	free(width);
	return code;
}

int job_start(struct job *job, const struct strings *arguments, int columns, struct error *err)
{
	char **argv;
	int ends[2], code;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return error_errno(err, "cannot make a pipe");
	argv = xcalloc(arguments->len + 1, sizeof(*argv));
	memcpy(argv, arguments->at, arguments->len * sizeof(*argv));
	code = spawn(&pid, argv, ends[1], columns);
	free(argv);
	close(ends[1]);
	if (code) {
		close(ends[0]);
		errno = code;
		return error_errno(err, "cannot run %s", arguments->at[0]);
	}
	*job = (struct job){ .pid = pid, .fd = ends[0] };
	return 0;
}

static int reap(struct job *job)
{
	int status = 0;

	close(job->fd);
	TEMP_FAILURE_RETRY(waitpid(job->pid, &status, 0));
	job->pid = 0;
	return status;
}

char *job_read(struct job *job)
{
	ssize_t got;
	char *text;
	int status;

	vec_reserve(&job->output, job->output.len + CHUNK);
	got = TEMP_FAILURE_RETRY(read(job->fd, job->output.at + job->output.len, CHUNK));
	if (got > 0) {
		job->output.len += got;
		return NULL;
	}
	status = reap(job);
	text = xasprintf("%.*s%s", (int)job->output.len, job->output.at,
			 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
	vec_free(&job->output);
	return text;
}

void job_cancel(struct job *job)
{
	if (!job->pid)
		return;
	kill(job->pid, SIGKILL);
	reap(job);
	vec_free(&job->output);
}
