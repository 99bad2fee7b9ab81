#include "live/blocked.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"

static const char *need_cgroup(struct live *t, const char *name)
{
	const char *dir = text(t, "%s/%s", t->dir, name);

	return access(dir, F_OK) ? make_cgroup(t, "%s", name) : dir;
}

struct run *serve_in(struct live *t, const char *name, const char *prefix, const char *address,
		     int delay_us)
{
	struct run *run = start(t, "%s cgask serve %s %s %d", prefix, need_cgroup(t, name), address,
				delay_us);

	await_text(run, &run->out, "\n");
	return run;
}

const char *address_of(struct live *t, const struct run *server)
{
	return split(t, server->out, '\n')[0];
}

struct run *client_in(struct live *t, const char *name, const char *prefix, const char *address,
		      const char *plan)
{
	struct run *run =
		start(t, "%s cgask ask %s %s %s", prefix, need_cgroup(t, name), address, plan);

	await_text(run, &run->out, "connected");
	return run;
}

void release(const struct run *run)
{
	assert_int_equal(kill(run->pid, SIGUSR1), 0);
}

int64_t slept_by(struct run *run)
{
	const char *line = strstr(finish(run, 0)->out, "slept ");

	assert_non_null(line);
	return strtoll(line + strlen("slept "), NULL, 10);
}

int64_t blocked_time(struct live *t, const json_t *rows, const char *name, const char *kind,
		     const char *other)
{
	if (!count_rows(rows, text(t, "%s/%s", t->tree, name)))
		return 0;
	return time_of(row_in(t, rows, name), kind, other);
}

int64_t all_blocked_time(struct live *t, const json_t *rows, const char *name)
{
	static const char *const kinds[] = { "reply",  "remote-reply", "lock",
					     "kernel", "frozen",       "signal" };
	int64_t ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		ns += blocked_time(t, rows, name, kinds[i], NULL);
	return ns;
}

void assert_blocked(struct live *t, const json_t *rows, const char *name, const char *kind,
		    const char *other, int64_t slept)
{
	int64_t found = blocked_time(t, rows, name, kind, other);
	int64_t elsewhere = all_blocked_time(t, rows, name) - found;

	/* Sleeps on the kernel's own locks come with any work. */
	if (strcmp(kind, "kernel") != 0)
		elsewhere -= blocked_time(t, rows, name, "kernel", NULL);
	print_message("%s: %s %" PRId64 " ns, of %" PRId64 " (%+.2f%%)\n", name, kind, found, slept,
		      100.0 * (double)(found - slept) / (double)slept);
	assert_true(slept > 0);
	assert_near(found, slept, BLOCKED_MARGIN * slept);
	assert_near(elsewhere, 0, BYSTANDER_MARGIN * slept);
}

void assert_idle(struct live *t, const json_t *rows, const char *name, int64_t ns)
{
	int64_t lost =
		all_blocked_time(t, rows, name) - blocked_time(t, rows, name, "kernel", NULL);

	print_message("%s: idle but for %" PRId64 " ns\n", name, lost);
	assert_near(lost, 0, BYSTANDER_MARGIN * ns);
}

int64_t span_of(const json_t *row)
{
	return (int64_t)(json_number_value(json_object_get(row, "seconds")) * NS_PER_SEC);
}

/* A reading takes a moment, so an interval's ends differ a little from those of its sleeps. */
void assert_each_interval(struct live *t, const char *name, const char *event, int threads)
{
	enum { INTERVALS = 3 };
	struct run *run = run_ok(t,
				 "cgperf stat --format json -I %d --interval-count %d -e %s "
				 "-G $TREE/%s --depth 0",
				 slowdown() > 1 ? 1400 : 250, INTERVALS, event, name);
	json_t *rows = rows_of(run, run->out), *row;
	double lost = 0, passed = 0;
	size_t i;

	assert_int_equal(json_array_size(rows), INTERVALS);
	json_array_foreach(rows, i, row) {
		double ns = (double)threads * (double)span_of(row);

		assert_near(value_of(row, event), ns, 0.2 * ns);
		lost += (double)value_of(row, event);
		passed += ns;
	}
	assert_near(lost, passed, BLOCKED_MARGIN * passed);
}

void set_frozen(struct live *t, const char *name, bool is_frozen)
{
	run_ok(t,
	       "sh -c 'cd $DIR/%s && echo %d >cgroup.freeze && "
	       "until grep -q \"frozen %d\" cgroup.events; do :; done'",
	       name, is_frozen, is_frozen);
}
