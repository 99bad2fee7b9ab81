/* "/", [idle] and [lost] add up to what the machine counted, by counters opened here. */
#include <fcntl.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "live/rows.h"

enum { FAULTS, SWITCHES, CLOCK, MARKS, EVENTS };
enum { PAGES = 50 };

static const char *const names[EVENTS] = { "page-faults", "context-switches", "cpu-clock",
					   MARK_TRACEPOINT };

struct witness {
	VEC(int) fds[EVENTS];
};

/* Through a mount that is attached nowhere, since tracefs may not be mounted. */
static int mark_tracepoint_id(void)
{
	int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount, id;

	assert_int_equal(syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0), 0);
	mount = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	assert_int_equal(file_read_int(&id, "/proc/self/fd/%d/events/syscalls/%s/id", mount,
				       strchr(MARK_TRACEPOINT, ':') + 1),
			 0);
	close(mount);
	close(context);
	return id;
}

static void witness_open(struct witness *witness)
{
	const uint64_t configs[EVENTS] = { PERF_COUNT_SW_PAGE_FAULTS,
					   PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_CLOCK,
					   mark_tracepoint_id() };
	struct cpuset online;

	assert_int_equal(file_read_cpuset(&online, "/sys/devices/system/cpu/online"), 0);
	for (int event = 0; event < EVENTS; event++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = event == MARKS ? PERF_TYPE_TRACEPOINT : PERF_TYPE_SOFTWARE,
			.config = configs[event],
		};

		cpuset_each(cpu, &online) {
			int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1,
					 PERF_FLAG_FD_CLOEXEC);

			assert_true(fd >= 0);
			vec_push(&witness->fds[event], fd);
		}
	}
}

/* Adds each event's count on all CPUs, times sign, to its sum. */
static void witness_read(const struct witness *witness, int sign, int64_t sums[EVENTS])
{
	int64_t count;

	for (int event = 0; event < EVENTS; event++) {
		vec_each(fd, &witness->fds[event]) {
			assert_int_equal(read(*fd, &count, sizeof(count)), sizeof(count));
			sums[event] += sign * count;
		}
	}
}

static void witness_close(struct witness *witness)
{
	for (int event = 0; event < EVENTS; event++) {
		vec_each(fd, &witness->fds[event])
			close(*fd);
		vec_free(&witness->fds[event]);
	}
}

static int64_t books(const json_t *rows, const char *event)
{
	return value_of(row_at(rows, "/", NULL), event) +
	       value_of(row_at(rows, "[idle]", NULL), event) +
	       value_of(row_at(rows, "[lost]", NULL), event);
}

/*
 * We cannot start and stop at cgperf's very instants, so its total must lie between our count of a
 * span within its own and of a span around it. Only the workload makes marks,
 * so for them the two are the same and the books must balance exactly.
 */
static void check_books(struct live *t, const char *read_via, long jobs)
{
	int64_t inner[EVENTS] = { 0 }, outer[EVENTS] = { 0 };
	struct witness witness = { 0 };
	struct run *stat, *churn;
	json_t *rows;

	witness_open(&witness);
	witness_read(&witness, -1, outer);
	stat = stat_start(t, "-e %s,%s,%s,%s --read-via %s", names[0], names[1], names[2], names[3],
			  read_via);
	witness_read(&witness, -1, inner);
	churn = start(t, "cgload churn %s %ld %d", make_cgroup(t, "a"), jobs / 2, PAGES);
	run_ok(t, "cgload churn %s %ld %d", make_cgroup(t, "b"), jobs - jobs / 2, PAGES);
	finish(churn, 0);
	witness_read(&witness, 1, inner);
	kill(stat->pid, SIGINT);
	finish(stat, 0);
	witness_read(&witness, 1, outer);
	witness_close(&witness);

	rows = rows_of(stat, stat->out);
	for (int event = 0; event < EVENTS; event++) {
		/*
		 * Of several switches in a row that a kernel does not trace, cgperf can infer one.
		 */
		int64_t missable = event == SWITCHES ? inner[event] / 1000 : 0;

		print_message("%s: %jd <= %jd <= %jd\n", names[event], (intmax_t)inner[event],
			      (intmax_t)books(rows, names[event]), (intmax_t)outer[event]);
		assert_in_range(books(rows, names[event]), inner[event] - missable, outer[event]);
		assert_int_equal(value_of(row_at(rows, "[lost]", NULL), names[event]), 0);
	}
	assert_count(row_in(t, rows, ""), MARK_TRACEPOINT, jobs * PAGES, jobs * PAGES);
	assert_int_equal(self_of(row_in(t, rows, "a"), MARK_TRACEPOINT), 0);
	assert_count(row_at(rows, "[idle]", NULL), MARK_TRACEPOINT, 0, 0);
}

LIVE_TEST(nothing_is_lost_among_ten_thousand_short_lived_cgroups)
{
	check_books(t, "auto", scaled(10000));
}

LIVE_TEST(the_books_balance_through_the_helper)
{
	check_books(t, "helper", scaled(500));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(nothing_is_lost_among_ten_thousand_short_lived_cgroups),
		live_test(the_books_balance_through_the_helper),
	};

	return live_main(tests);
}
