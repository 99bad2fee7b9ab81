/* A test's own subtree, and what it knows of the machine. */
#include "live/live.h"

#include <errno.h>
#include <ftw.h>
#include <mntent.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { REMOVE_TRIES = 2000 };

void live_prepare(void)
{
	const char *build = getenv("CGPERF_BUILD"), *path = getenv("PATH");

	if (build) {
		char *wider = xasprintf("%s:%s/tests/workloads:%s", build, build, path ?: "/bin");

		setenv("PATH", wider, 1);
		free(wider);
	}
	cmocka_set_test_filter(getenv("CGPERF_TEST_FILTER"));
}

long slowdown(void)
{
	long factor = atol(getenv("CGPERF_TEST_SLOWDOWN") ?: "1");

	return factor > 1 ? factor : 1;
}

long scaled(long count)
{
	return (count + slowdown() - 1) / slowdown();
}

static int find_cpu(int from, int step)
{
	cpu_set_t cpus;

	assert_int_equal(sched_getaffinity(0, sizeof(cpus), &cpus), 0);
	while (!CPU_ISSET(from, &cpus))
		from += step;
	return from;
}

int first_cpu(void)
{
	return find_cpu(0, 1);
}

int last_cpu(void)
{
	return find_cpu(CPU_SETSIZE - 1, -1);
}

void *keep(struct live *t, void *owned)
{
	vec_push(&t->owned, owned);
	return owned;
}

char *vtext(struct live *t, const char *format, va_list args)
{
	char *result;

	if (vasprintf(&result, format, args) < 0)
		out_of_memory();
	return keep(t, result);
}

char *text(struct live *t, const char *format, ...)
{
	va_list args;
	char *result;

	va_start(args, format);
	result = vtext(t, format, args);
	va_end(args);
	return result;
}

char **split(struct live *t, const char *string, char separator)
{
	VEC(char *) pieces = { 0 };
	char *rest = text(t, "%s", string);

	while (rest && *rest)
		vec_push(&pieces, strsep(&rest, (char[]){ separator, '\0' }));
	vec_push(&pieces, NULL);
	return keep(t, pieces.at);
}

size_t count_pieces(char *const *pieces)
{
	size_t count = 0;

	while (pieces[count])
		count++;
	return count;
}

const char *make_cgroup(struct live *t, const char *format, ...)
{
	va_list args;
	char *dir;

	va_start(args, format);
	dir = text(t, "%s/%s", t->dir, vtext(t, format, args));
	va_end(args);
	for (char *slash = dir + strlen(t->dir); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(dir, 0755);
		*slash = '/';
	}
	if (mkdir(dir, 0755))
		fail_msg("mkdir %s: %s", dir, strerror(errno));
	return dir;
}

void make_leaves(struct live *t, int from, int to)
{
	for (int i = from; i < to; i++)
		make_cgroup(t, "%d/%d", i / 100, i);
}

/* The hierarchy that cgperf is documented to count: v2, or else v1's perf_event. */
static void find_mount(struct live *t)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	struct mntent *entry;

	assert_non_null(mounts);
	while ((!t->mount || t->v1) && (entry = getmntent(mounts))) {
		bool v1 = !strcmp(entry->mnt_type, "cgroup") && hasmntopt(entry, "perf_event");

		if (v1 || !strcmp(entry->mnt_type, "cgroup2")) {
			t->mount = text(t, "%s", entry->mnt_dir);
			t->v1 = v1;
		}
	}
	endmntent(mounts);
	if (!t->mount)
		fail_msg("neither cgroup2 nor the perf_event controller is mounted");
}

int live_setup(void **state)
{
	struct live *t;

	if (geteuid() != 0) {
		print_message("needs root\n");
		return 0;
	}
	*state = t = xcalloc(1, sizeof(*t));
	find_mount(t);
	t->tree = text(t, "/cgperf-live-%d-%d", getpid(), (int)(now_ns() / NS_PER_MS % 100000));
	t->dir = text(t, "%s%s", t->mount, t->tree);
	setenv("TREE", t->tree, 1);
	setenv("DIR", t->dir, 1);
	return mkdir(t->dir, 0755);
}

static void kill_members(const char *dir)
{
	char *members = file_read("%s/cgroup.procs", dir), *next = members;
	long pid;

	while (next && (pid = strtol(next, &next, 10)) > 0)
		kill(pid, SIGKILL);
	free(members);
}

static int remove_cgroup(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info, (void)walk;
	for (int tries = 0; type == FTW_DP && rmdir(path); tries++) {
		if (errno != EBUSY || tries == REMOVE_TRIES)
			return -1;
		kill_members(path);
		usleep(5000);
	}
	return 0;
}

int live_teardown(void **state)
{
	struct live *t = *state;
	int ret;

	if (!t)
		return 0;
	vec_each(run, &t->runs)
		run_free(*run);
	ret = nftw(t->dir, remove_cgroup, 32, FTW_DEPTH | FTW_PHYS);
	vec_each(owned, &t->owned)
		free(*owned);
	vec_free(&t->runs);
	vec_free(&t->owned);
	free(t);
	return ret;
}
