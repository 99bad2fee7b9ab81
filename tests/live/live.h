/*
 * Tests that run cgperf on this kernel. They need root and /bin/sh, and read the environment:
 *
 *   CGPERF_BUILD          the build directory; without it, cgperf and the workloads are on PATH
 *   CGPERF_TEST_SLOWDOWN  how many times slower the machine is; shrinks the work
 *   CGPERF_TEST_FILTER    a pattern for the names of the tests to run
 *
 * Each test has a cgroup subtree of its own. Commands are shell lines, in which $TREE is that
 * subtree as cgperf prints it and $DIR is its directory. Whatever these functions return lasts
 * until the test ends, and any trouble fails the test.
 */
#pragma once

#include <jansson.h>
#include <sys/types.h>

#include "base/vec.h"
#include "unit/unit.h"

struct run {
	char *command;
	pid_t pid;  /* leads a process group; 0 once it has ended */
	int status; /* as a shell gives it: 128 + N for signal N */
	int out_fd, err_fd;
	char *out, *err; /* what it wrote, as of the last wait */
	json_t *rows;	 /* parsed by rows_of() */
};

struct live {
	const char *mount, *tree, *dir;
	bool v1;
	VEC(struct run *) runs;
	VEC(void *) owned;
};

int live_setup(void **state);
int live_teardown(void **state);

/* Defines a test whose body sees `struct live *t`. */
#define LIVE_TEST(name)                          \
	static void name##_body(struct live *t); \
	static void name(void **state)           \
	{                                        \
		if (*state)                      \
			name##_body(*state);     \
		else                             \
			skip();                  \
	}                                        \
	static void name##_body(struct live *t)

#define live_test(name) cmocka_unit_test_setup_teardown(name, live_setup, live_teardown)
#define live_main(tests) (live_prepare(), cmocka_run_group_tests(tests, NULL, NULL))
void live_prepare(void);

long slowdown(void);

/* count on a real machine, and less on a slow one. */
long scaled(long count);

/* The lowest and the highest CPU that we may run on. */
int first_cpu(void);
int last_cpu(void);

PRINTF_LIKE(2) char *text(struct live *t, const char *format, ...);
char *vtext(struct live *t, const char *format, va_list args);

/* Takes over memory from malloc(). */
void *keep(struct live *t, void *owned);

/* The pieces of string between separators, ending in NULL. An empty last piece is left out. */
char **split(struct live *t, const char *string, char separator);
size_t count_pieces(char *const *pieces);

/* Makes a cgroup below the subtree, and those on the way. Returns its directory. */
PRINTF_LIKE(2) const char *make_cgroup(struct live *t, const char *format, ...);

/* Makes the cgroups numbered from `from` up to `to`, a hundred to a parent: 1234 is "12/1234". */
void make_leaves(struct live *t, int from, int to);

/* Runs one simple command, which takes the shell's place, in the background. */
PRINTF_LIKE(2) struct run *start(struct live *t, const char *format, ...);

/* The same, with a function that the child calls first. */
struct run *start_with(struct live *t, void (*prepare)(void *), void *context, const char *command);

/* Waits until *stream, which is run->out or run->err, holds wanted. */
void await_text(struct run *run, char **stream, const char *wanted);

/* The same, but it may end without. */
bool says_before_end(struct run *run, char **stream, const char *wanted);

/* Waits for the end, and fails unless the status is the one given, or that is ANY_STATUS. */
struct run *finish(struct run *run, int status);
enum { ANY_STATUS = -1 };

/* Ends it if need be. The teardown does this for every run. */
void run_free(struct run *run);

#define run_ok(t, ...) finish(start(t, __VA_ARGS__), 0)

/* Fails the test, and shows what the command wrote. */
PRINTF_LIKE(2) void fail_run(const struct run *run, const char *format, ...);

/* That it wrote one line on standard error, which holds wanted, and nothing else. */
void assert_complains(const struct run *run, const char *wanted);

#define assert_says(run, stream, wanted) \
	(strstr((run)->stream, wanted) ? (void)0 : fail_run(run, "no '%s' in " #stream, wanted))
