#include "live/controllers.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

static const char *const v2_names[CONTROLLERS] = { "+cpu", "+memory", "+io" };

static const char *v1_mount(struct live *t, enum controller controller)
{
	static const char *const names[][2] = { { "cpu", "cpu,cpuacct" },
						{ "memory", "memory" },
						{ "blkio", "blkio" } };

	for (int i = 0; i < 2; i++)
		if (!access(text(t, "/sys/fs/cgroup/%s/tasks", names[controller][i]), F_OK))
			return text(t, "/sys/fs/cgroup/%s", names[controller][i]);
	return NULL;
}

bool is_on_v1(struct live *t, enum controller controller)
{
	return v1_mount(t, controller);
}

const char *controller_dir(struct live *t, enum controller controller, const char *name)
{
	return text(t, "%s%s/%s", v1_mount(t, controller) ?: t->mount, t->tree, name);
}

static void put(struct live *t, const char *dir, const char *name, const char *value)
{
	int fd = open(text(t, "%s/%s", dir, name), O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		fail_msg("cannot write '%s' to %s/%s: %s", value, dir, name, strerror(errno));
	close(fd);
}

static int remove_directory(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info, (void)walk;
	return type == FTW_DP ? rmdir(path) : 0;
}

int controlled_teardown(void **state)
{
	struct strings dirs = { 0 };
	int ret;

	for (int i = 0; *state && i < CONTROLLERS; i++)
		if (is_on_v1(*state, i))
			strings_add(&dirs, controller_dir(*state, i, ""));
	ret = live_teardown(state);
	vec_each(dir, &dirs)
		if (!access(*dir, F_OK))
			ret |= nftw(*dir, remove_directory, 8, FTW_DEPTH | FTW_PHYS);
	strings_free(&dirs);
	return ret;
}

void make_controlled(struct live *t, const char *name)
{
	const char *slash = strrchr(name, '/');
	const char *parent = text(t, "%.*s", slash ? (int)(slash - name) : 0, name);

	if (*name)
		make_controlled(t, parent);
	mkdir(text(t, "%s/%s", t->dir, name), 0755);
	for (int i = 0; i < CONTROLLERS; i++) {
		if (is_on_v1(t, i))
			mkdir(controller_dir(t, i, name), 0755);
		else if (*name && !t->v1)
			put(t, controller_dir(t, i, parent), "cgroup.subtree_control", v2_names[i]);
		else if (getenv("GUEST_CGROUPS") &&
			 !t->v1) /* only a guest's root is ours to change */
			put(t, t->mount, "cgroup.subtree_control", v2_names[i]);
	}
}

/* A task stays in its cgroup for a moment after it was reaped. */
static void remove_when_empty(const char *dir)
{
	for (int tries = 0; rmdir(dir); tries++, usleep(1000))
		if (errno != EBUSY || tries == 5000)
			fail_msg("rmdir %s: %s", dir, strerror(errno));
}

void remove_controlled(struct live *t, const char *name)
{
	for (int i = 0; i < CONTROLLERS; i++)
		if (is_on_v1(t, i))
			remove_when_empty(controller_dir(t, i, name));
	remove_when_empty(text(t, "%s/%s", t->dir, name));
}

void set_quota(struct live *t, const char *name, int quota_us, int period_us)
{
	const char *dir = controller_dir(t, CPU_CONTROLLER, name);

	if (!is_on_v1(t, CPU_CONTROLLER)) {
		put(t, dir, "cpu.max", quota_us ? text(t, "%d %d", quota_us, period_us) : "max");
		return;
	}
	put(t, dir, "cpu.cfs_period_us", text(t, "%d", period_us));
	put(t, dir, "cpu.cfs_quota_us", text(t, "%d", quota_us ?: -1));
}

void set_memory_limit(struct live *t, const char *name, int mib)
{
	put(t, controller_dir(t, MEMORY_CONTROLLER, name),
	    is_on_v1(t, MEMORY_CONTROLLER) ? "memory.limit_in_bytes" : "memory.max",
	    text(t, "%dM", mib));
}

double kernels_throttled_ns(struct live *t, const char *name)
{
	bool v1 = is_on_v1(t, CPU_CONTROLLER);
	const char *key = v1 ? "throttled_time " : "throttled_usec ";
	const char *at = strstr(
		keep(t, file_read("%s/cpu.stat", controller_dir(t, CPU_CONTROLLER, name))), key);

	assert_non_null(at);
	return at ? strtod(at + strlen(key), NULL) * (v1 ? 1 : 1000) : 0;
}

static void join(void *context)
{
	for (char **dir = context; *dir; dir++) {
		int fd = open(*dir, O_WRONLY | O_CLOEXEC);

		if (write(fd, "0", 1) != 1)
			_exit(126);
	}
}

struct run *start_in(struct live *t, const char *name, const char *format, ...)
{
	char *procs[CONTROLLERS + 2] = { text(t, "%s/%s/cgroup.procs", t->dir, name) }, *command;
	va_list args;

	for (int i = 0; i < CONTROLLERS; i++)
		procs[i + 1] = text(t, "%s/cgroup.procs", controller_dir(t, i, name));
	va_start(args, format);
	command = vtext(t, format, args);
	va_end(args);
	return start_with(t, join, procs, command);
}

struct run *store_in(struct live *t, const char *name, const char *format, ...)
{
	struct run *run;
	va_list args;

	va_start(args, format);
	run = start_in(t, name, "cgstore %s", vtext(t, format, args));
	va_end(args);
	await_text(run, &run->out, "done");
	return run;
}

double wall_seconds(void)
{
	return (double)clock_ns(CLOCK_REALTIME) / NS_PER_SEC;
}

double end_of_row(const json_t *row)
{
	struct tm time = { 0 };
	const char *fraction = strptime(row_text(row, "timestamp"), "%Y-%m-%dT%H:%M:%S", &time);

	assert_non_null(fraction);
	return (double)timegm(&time) + (fraction ? strtod(fraction, NULL) : 0);
}

static void await_history(struct live *t, double until)
{
	enum { TRIES = 600 };

	for (int i = 0; i < TRIES; i++, usleep(50000)) {
		struct run *run = finish(
			start(t,
			      "cgperf stat --format json --from $SOCKET --last 1m --depth 0 -e cs"),
			ANY_STATUS);

		if (!run->status && end_of_row(json_array_get(rows_of(run, run->out), 0)) >= until)
			return;
	}
	fail_msg("the collector has no history up to %.3f", until);
}

struct run *start_collector(struct live *t, const char *options)
{
	struct run *run;

	setenv("SOCKET", text(t, "/tmp%s.socket", t->tree), 1);
	run = start(t, "cgperf serve --config /dev/null --listen 127.0.0.1:0 --socket $SOCKET %s",
		    options);
	await_history(t, 0);
	return run;
}

json_t *ask_between(struct live *t, double since, double until, const char *format, ...)
{
	struct run *run;
	va_list args;

	await_history(t, until);
	va_start(args, format);
	run = run_ok(t, "cgperf stat --format json --from $SOCKET --since @%.3f --until @%.3f %s",
		     since, until, vtext(t, format, args));
	va_end(args);
	return rows_of(run, run->out);
}

json_t *figure_of(const json_t *row, const char *name)
{
	return json_object_get(json_object_get(row, "metrics"), name) ?: event_of(row, name);
}

double number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

double ok_value(const json_t *row, const char *name)
{
	if (strcmp(row_text(figure_of(row, name), "status"), "ok") != 0)
		fail_msg("%s of %s is %s", name, row_text(row, "cgroup"),
			 json_dumps(figure_of(row, name), 0));
	return number_at(figure_of(row, name), "value");
}
