/*
 * A crafted name can keep libiberty busy for years, or overflow its stack. So it runs in a child
 * with a limit on CPU time, and a name that kills the child is passed over.
 */
#include "symbol/demangle.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

/* Keeps out libiberty.h, which has an xcalloc() of its own. */
#define LIBIBERTY_H
#include <libiberty/demangle.h>

enum { CHILDREN = 4, BASE_US = 200000, US_PER_NAME = 100, US_PER_SEC = 1000000 };

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Writes one string for each frame, which is empty if there is no better name. */
static _Noreturn void serve(struct frame *const *frames, size_t count, int out)
{
	long budget = BASE_US + US_PER_NAME * (long)count;
	struct itimerval timer = { .it_value = { budget / US_PER_SEC, budget % US_PER_SEC } };

	prctl(PR_SET_DUMPABLE, 0);
	signal(SIGPROF, SIG_DFL);
	setitimer(ITIMER_PROF, &timer, NULL);
	for (size_t i = 0; i < count; i++) {
		/* Rust first, since its older names are valid C++ too. */
		char *name = rust_demangle(frames[i]->symbol, DMGL_NO_OPTS)
				     ?: cplus_demangle_v3(frames[i]->symbol, DMGL_NO_OPTS);
		const char *answer = name && strlen(name) < SYMBOL_NAME_MAX ? name : "";

		if (write(out, answer, strlen(answer) + 1) < 0)
			break;
		free(name);
	}
	_exit(0);
}

/* Returns how many frames were dealt with. */
static size_t ask_child(struct frame_table *table, struct frame *const *frames, size_t count)
{
	size_t len = 0, done = 0;
	char *answers;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return 0;
	child = fork();
	if (child == 0)
		serve(frames, count, ends[1]);
	close(ends[1]);
	answers = file_read_fd(ends[0], count * SYMBOL_NAME_MAX, &len);
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	for (size_t at = 0; at < len && done < count; at += strlen(answers + at) + 1, done++)
		if (answers[at])
			frame_table_set_name(table, frames[done], answers + at, NULL);
	free(answers);
	return done;
}

static int by_symbol(const void *left, const void *right)
{
	const struct frame *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->symbol, b->symbol);
}

void demangle_frames(struct frame_table *table)
{
	VEC(struct frame *) frames = { 0 };
	size_t done = 0;

	for (struct frame *frame = table->frames; frame; frame = frame->hh.next)
		if (is_mangled(frame->symbol))
			vec_push(&frames, frame);
	vec_sort(&frames, by_symbol);
	for (int tries = 0; tries < CHILDREN && done < frames.len; tries++) {
		done += ask_child(table, frames.at + done, frames.len - done);
		for (size_t fatal = done; done < frames.len; done++)
			if (frames.at[done]->symbol != frames.at[fatal]->symbol)
				break;
	}
	if (done < frames.len)
		log_warn("the demangler failed %d times, so some names stay mangled", CHILDREN);
	vec_free(&frames);
}
