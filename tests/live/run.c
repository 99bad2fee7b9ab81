/* Commands under test: starting them, waiting for them, and reading what they wrote. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "live/live.h"

#define PATIENCE_NS (120 * NS_PER_SEC)

enum { SHOWN_BYTES = 4000 };

struct run *start_with(struct live *t, void (*prepare)(void *), void *context, const char *command)
{
	struct run *run = xcalloc(1, sizeof(*run));

	vec_push(&t->runs, run);
	run->command = text(t, "exec %s", command);
	run->out_fd = memfd_create("out", MFD_CLOEXEC);
	run->err_fd = memfd_create("err", MFD_CLOEXEC);
	run->pid = fork();
	assert_true(run->out_fd >= 0 && run->err_fd >= 0 && run->pid >= 0);
	if (run->pid)
		return run;
	setsid();
	signal(SIGINT, SIG_DFL); /* a shell's background jobs ignore it */
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(run->out_fd, STDOUT_FILENO);
	dup2(run->err_fd, STDERR_FILENO);
	if (prepare)
		prepare(context);
	execl("/bin/sh", "sh", "-c", run->command, NULL);
	_exit(127);
}

struct run *start(struct live *t, const char *format, ...)
{
	va_list args;
	char *command;

	va_start(args, format);
	command = vtext(t, format, args);
	va_end(args);
	return start_with(t, NULL, NULL, command);
}

/* The command shares the file's offset with us, so we leave that alone. */
static void read_stream(int fd, char **stream)
{
	struct stat info;

	assert_int_equal(fstat(fd, &info), 0);
	free(*stream);
	*stream = xcalloc(info.st_size + 1, 1);
	assert_int_equal(pread(fd, *stream, info.st_size, 0), info.st_size);
}

static void notice_end(struct run *run)
{
	int status;

	if (run->pid && waitpid(run->pid, &status, WNOHANG) == run->pid) {
		run->pid = 0;
		run->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	}
}

static void read_streams(struct run *run)
{
	read_stream(run->out_fd, &run->out);
	read_stream(run->err_fd, &run->err);
}

static void doze(void)
{
	usleep(slowdown() > 1 ? 10000 : 1000);
}

bool says_before_end(struct run *run, char **stream, const char *wanted)
{
	for (uint64_t deadline = now_ns() + PATIENCE_NS;; doze()) {
		notice_end(run);
		read_streams(run);
		if (strstr(*stream, wanted))
			return true;
		if (!run->pid || now_ns() > deadline)
			return false;
	}
}

void await_text(struct run *run, char **stream, const char *wanted)
{
	if (!says_before_end(run, stream, wanted))
		fail_run(run, "it never said '%s'", wanted);
}

struct run *finish(struct run *run, int status)
{
	uint64_t deadline = now_ns() + PATIENCE_NS;

	for (notice_end(run); run->pid && now_ns() < deadline; notice_end(run))
		doze();
	read_streams(run);
	if (run->pid)
		fail_run(run, "it does not end");
	if (status != ANY_STATUS && run->status != status)
		fail_run(run, "exit status %d, not %d", run->status, status);
	return run;
}

void run_free(struct run *run)
{
	if (run->pid > 0) {
		kill(-run->pid, SIGKILL);
		kill(run->pid, SIGKILL); /* it may not have made its group yet */
		waitpid(run->pid, NULL, 0);
	}
	close(run->out_fd);
	close(run->err_fd);
	free(run->out);
	free(run->err);
	json_decref(run->rows);
	free(run);
}

static const char *tail(const char *stream)
{
	size_t len = stream ? strlen(stream) : 0;

	return len > SHOWN_BYTES ? stream + len - SHOWN_BYTES : stream ?: "";
}

void fail_run(const struct run *run, const char *format, ...)
{
	va_list args;

	fprintf(stderr, "$ %.500s\n--- out\n%s\n--- err\n%s\n--- ", run->command, tail(run->out),
		tail(run->err));
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	fail();
}

void assert_complains(const struct run *run, const char *wanted)
{
	const char *end = strchr(run->err, '\n');

	if (*run->out || !end || end[1])
		fail_run(run, "not just one line on standard error");
	assert_says(run, err, wanted);
}
