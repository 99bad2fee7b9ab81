/* Many cgroups, few descriptors, and no privilege. */
#include <linux/securebits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cgroup_notice.h"
#include "live/rows.h"

static size_t count_descriptors(struct live *t, const struct run *run)
{
	return count_pieces(split(t, run_ok(t, "ls /proc/%d/fd", run->pid)->out, '\n'));
}

LIVE_TEST(descriptors_do_not_grow_with_cgroups)
{
	static const char command[] = "sh -c 'ulimit -Sn 1024; exec cgperf stat -v --format json "
				      "-e page-faults -G \"$TREE/*/*\"'";
	struct run *few = start(t, command), *many;
	json_t *rows;

	await_text(few, &few->err, COUNTING);
	make_leaves(t, 0, 2000);
	many = start(t, command);
	await_text(many, &many->err, COUNTING);
	assert_int_equal(count_descriptors(t, many), count_descriptors(t, few));

	run_ok(t, "cgload faults $DIR/19/1999 10000");
	rows = stat_stop(many);
	assert_int_equal(json_array_size(rows), 2000);
	assert_row_faults(row_in(t, rows, "19/1999"), "page-faults", 10000, 1);
}

LIVE_TEST(a_low_soft_limit_is_raised_for_counters_but_not_for_the_command)
{
	struct run *stat = run_ok(t,
				  "sh -c 'ulimit -Sn 64; exec cgperf stat --format json -e %s -- "
				  "sh -c \"ulimit -Sn; cgload faults - 1000\"'",
				  numbered_events(t, 200));

	assert_count(json_array_get(rows_of(stat, stat->err), 0), "e199", 1000, INT64_MAX);
	assert_string_equal(stat->out, "64\n");
}

/* Half are there at the start, and half come as fast as they can be made. */
LIVE_TEST(fifty_thousand_cgroups_have_their_rows)
{
	static const char *const used[] = { "0/0", "249/24999", "250/25000", "499/49999" };
	struct run *stat;
	json_t *rows;

	make_leaves(t, 0, 25000);
	stat = stat_start(t, "-e page-faults -G \"$TREE/*/*\"");
	make_leaves(t, 25000, 50000);
	for (size_t i = 0; i < ARRAY_SIZE(used); i++)
		run_ok(t, "cgload faults $DIR/%s 1000", used[i]);
	rows = stat_stop(stat);

	assert_int_equal(json_array_size(rows), 50000);
	for (size_t i = 0; i < ARRAY_SIZE(used); i++)
		assert_row_faults(row_in(t, rows, used[i]), "page-faults", 1000, 1);
	assert_int_equal(value_of(row_in(t, rows, "300/30000"), "page-faults"), 0);
}

LIVE_TEST(the_most_events_are_counted_and_one_more_is_refused)
{
	struct run *stat = run_ok(t, "cgperf stat --format json -e %s -- cgload faults - 1000",
				  numbered_events(t, 1024));

	assert_count(json_array_get(rows_of(stat, stat->err), 0), "e1023", 1000, INT64_MAX);
	stat = finish(start(t, "cgperf stat -e %s -- true", numbered_events(t, 1025)), 2);
	assert_complains(stat, "1024");
}

/* More than the largest table holds on a machine that has few cgroups of its own. */
LIVE_TEST(what_a_full_table_cannot_hold_is_lost_and_said)
{
	enum { JOBS = 8192 + 100 };
	struct run *stat = stat_start(t, "-e %s", MARK_TRACEPOINT);
	int64_t lost, doubt;
	json_t *rows;

	kill(stat->pid, SIGSTOP);
	run_ok(t, "cgload on %d churn $DIR %d 1", last_cpu(), JOBS);
	kill(stat->pid, SIGCONT);
	rows = stat_stop(stat);

	lost = value_of(row_at(rows, "[lost]", NULL), MARK_TRACEPOINT);
	doubt = doubt_of(row_at(rows, "/", NULL), MARK_TRACEPOINT);
	assert_in_range(lost, 100, JOBS);
	assert_count(row_in(t, rows, ""), MARK_TRACEPOINT, JOBS - lost - doubt,
		     JOBS - lost + doubt);
	assert_says(stat, err, "[lost]");
}

LIVE_TEST(names_that_overflow_their_ring_are_read_from_the_tree)
{
	enum { NAME_BYTES = 250, CGROUPS = CGROUP_RING_BYTES / NAME_BYTES };
	struct run *stat = stat_start(t, "-e page-faults");

	kill(stat->pid, SIGSTOP);
	for (int i = 0; i < CGROUPS; i++)
		make_cgroup(t, "%0*d", NAME_BYTES, i);
	run_ok(t, "cgload faults %s 1000", make_cgroup(t, "last"));
	kill(stat->pid, SIGCONT);
	assert_row_faults(row_in(t, stat_stop(stat), "last"), "page-faults", 1000, 1);
	assert_says(stat, err, "missed news");
}

LIVE_TEST(a_name_too_long_for_the_ring_is_whole)
{
	struct run *stat = stat_start(t, "-e page-faults");
	const char *name = text(t, "%0*d", CGROUP_NAME_BYTES, 7);

	run_ok(t, "cgload faults %s 1000", make_cgroup(t, "%s", name));
	assert_row_faults(row_in(t, stat_stop(stat), name), "page-faults", 1000, 1);
}

static void use_and_remove(struct live *t, const char *dir)
{
	run_ok(t, "cgload faults %s 1000", dir);
	assert_int_equal(rmdir(dir), 0);
}

static void assert_only_the_name_is_lost(struct live *t, struct run *stat)
{
	json_t *rows = stat_stop(stat);

	assert_row_faults(row_in(t, rows, "parent"), "page-faults", 1000, 1);
	assert_row_faults(row_in(t, rows, ""), "page-faults", 1000, 1);
	assert_says(stat, out, "/parent/[unnamed ");
	assert_says(stat, err, "before its name could be read");
	assert_null(strstr(stat->err, "[lost]"));
}

LIVE_TEST(a_long_name_that_is_gone_leaves_its_counts_to_its_ancestors)
{
	struct run *stat = stat_start(t, "-e page-faults");

	kill(stat->pid, SIGSTOP);
	use_and_remove(t, make_cgroup(t, "parent/%01100d", 7));
	kill(stat->pid, SIGCONT);
	assert_only_the_name_is_lost(t, stat);
}

LIVE_TEST(so_does_a_name_that_overflowed_the_ring)
{
	enum { NAME_BYTES = 1000 };
	struct run *stat = stat_start(t, "-e page-faults");

	kill(stat->pid, SIGSTOP);
	for (int i = 0; i < CGROUP_RING_BYTES / NAME_BYTES; i++)
		make_cgroup(t, "%0*d", NAME_BYTES, i);
	use_and_remove(t, make_cgroup(t, "parent/child"));
	kill(stat->pid, SIGCONT);
	assert_only_the_name_is_lost(t, stat);
}

LIVE_TEST(without_its_parent_the_ancestors_are_partial)
{
	enum { NAME_BYTES = 1000, PARENT_BYTES = 40 };
	const char *parent = make_cgroup(t, "parent");
	struct run *stat = stat_start(t, "-e page-faults -G $TREE/parent");

	kill(stat->pid, SIGSTOP);
	for (int i = 0;
	     i < CGROUP_RING_BYTES / NAME_BYTES + CGROUP_RING_BYTES / 16 * 5 / PARENT_BYTES; i++)
		assert_int_equal(rmdir(make_cgroup(t, "%0*d", NAME_BYTES, i)), 0);
	assert_int_equal(mkdir(text(t, "%s/child", parent), 0755), 0);
	use_and_remove(t, text(t, "%s/child", parent));
	kill(stat->pid, SIGCONT);
	assert_string_equal(
		row_text(event_of(row_in(t, stat_stop(stat), "parent"), "page-faults"), "status"),
		"partial");
	assert_says(stat, err, "parent is unknown");
}

/* Each move sends a wake-up of 16 bytes. */
LIVE_TEST(wakeups_that_found_no_room_are_made_up_for)
{
	enum { MOVES = 65536 / 16 + 1 };
	struct run *stat = stat_start(t, "-e %s", MARK_TRACEPOINT);
	struct run *sleeper = start(t, "sleep 100");

	kill(stat->pid, SIGSTOP);
	run_ok(t,
	       "sh -c 'yes %d | head -n %d | while read -r pid; do echo $pid; done "
	       ">%s/cgroup.procs'",
	       sleeper->pid, MOVES, make_cgroup(t, "moved"));
	kill(stat->pid, SIGCONT);
	await_text(stat, &stat->err, "wake-ups found no room");
	stat_stop(stat);
}

/* Still root, so that the build directory can be read, but exec() now grants nothing. */
static void drop_capabilities(void *unused)
{
	(void)unused;
	prctl(PR_SET_SECUREBITS, SECBIT_NOROOT);
	prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
}

LIVE_TEST(without_privilege_the_capabilities_are_named)
{
	struct run *stat =
		finish(start_with(t, drop_capabilities, NULL, "cgperf stat --duration 10ms"), 1);

	assert_says(stat, err, "CAP_BPF");
	assert_says(stat, err, "CAP_PERFMON");
	assert_null(strstr(stat->err, "MEMLOCK"));
	assert_string_equal(stat->out, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(without_privilege_the_capabilities_are_named),
		live_test(descriptors_do_not_grow_with_cgroups),
		live_test(a_low_soft_limit_is_raised_for_counters_but_not_for_the_command),
		live_test(the_most_events_are_counted_and_one_more_is_refused),
		live_test(fifty_thousand_cgroups_have_their_rows),
		live_test(what_a_full_table_cannot_hold_is_lost_and_said),
		live_test(names_that_overflow_their_ring_are_read_from_the_tree),
		live_test(a_name_too_long_for_the_ring_is_whole),
		live_test(a_long_name_that_is_gone_leaves_its_counts_to_its_ancestors),
		live_test(so_does_a_name_that_overflowed_the_ring),
		live_test(without_its_parent_the_ancestors_are_partial),
		live_test(wakeups_that_found_no_room_are_made_up_for),
	};

	return live_main(tests);
}
