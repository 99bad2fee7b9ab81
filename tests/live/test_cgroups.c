/* Every cgroup is counted: those born late, made again, short-lived, deep or idle. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "live/rows.h"

LIVE_TEST(a_cgroup_made_after_the_start_has_its_row)
{
	struct run *stat = stat_start(t, "-e page-faults");
	long pages = scaled(10000);
	json_t *rows, *row;

	run_ok(t, "cgload faults %s %ld", make_cgroup(t, "late"), pages);
	make_cgroup(t, "unused");
	rows = stat_stop(stat);

	row = row_in(t, rows, "late");
	assert_row_faults(row, "page-faults", pages, 1);
	assert_int_equal(self_of(row, "page-faults"), value_of(row, "page-faults"));
	assert_true(json_is_false(json_object_get(row, "removed")));
	assert_int_equal(value_of(row_in(t, rows, ""), "page-faults"),
			 value_of(row, "page-faults"));
	assert_int_equal(self_of(row_in(t, rows, ""), "page-faults"), 0);
	assert_int_equal(count_rows(rows, text(t, "%s/unused", t->tree)), 0);
}

static json_int_t inode_of(const char *dir)
{
	struct stat info;

	assert_int_equal(stat(dir, &info), 0);
	return (json_int_t)info.st_ino;
}

LIVE_TEST(a_path_made_again_has_two_rows)
{
	const char *dir = make_cgroup(t, "again"), *path = text(t, "%s/again", t->tree);
	struct run *stat = stat_start(t, "-e page-faults -G $TREE -G $TREE/again");
	json_int_t first = inode_of(dir), second;
	long pages = scaled(10000);
	json_t *rows, *row;
	size_t i;

	run_ok(t, "cgload faults %s %ld", dir, pages);
	assert_int_equal(rmdir(dir), 0);
	second = inode_of(make_cgroup(t, "again"));
	run_ok(t, "cgload faults %s %ld", dir, 2 * pages);
	rows = stat_stop(stat);

	assert_int_equal(count_rows(rows, path), 2);
	json_array_foreach(rows, i, row) {
		bool removed = json_is_true(json_object_get(row, "removed"));

		if (strcmp(row_text(row, "cgroup"), path) != 0)
			continue;
		assert_int_equal(json_integer_value(json_object_get(row, "id")),
				 removed ? first : second);
		assert_row_faults(row, "page-faults", removed ? pages : 2 * pages, 1);
	}
	assert_row_faults(row_in(t, rows, ""), "page-faults", 3 * pages, 2);
}

LIVE_TEST(short_lived_children_add_up_to_their_parent)
{
	struct run *stat = stat_start(t, "-e page-faults,cpu-clock");
	const char *prefix = text(t, "%s/job", t->tree);
	long jobs = scaled(2000), seen = 0, flagged = 0;
	int64_t faults = 0, ns = 0;
	json_t *rows, *row;
	size_t i;

	run_ok(t, "cgload churn $DIR %ld 100", jobs);
	rows = stat_stop(stat);

	json_array_foreach(rows, i, row) {
		if (!text_after(row_text(row, "cgroup"), prefix))
			continue;
		assert_row_faults(row, "page-faults", 100, 1);
		flagged += doubt_of(row, "page-faults") > 0;
		assert_true(json_is_true(json_object_get(row, "removed")));
		faults += value_of(row, "page-faults");
		ns += value_of(row, "cpu-clock");
		seen++;
	}
	assert_int_equal(seen, jobs);
	assert_in_range(flagged, 0, jobs / 20);
	assert_int_equal(value_of(row_in(t, rows, ""), "page-faults"), faults);
	assert_int_equal(value_of(row_in(t, rows, ""), "cpu-clock"), ns);
}

static const char *nested(struct live *t, const char *top, int depth)
{
	for (int level = 3; level <= depth; level++)
		top = text(t, "%s/%d", top, level);
	return top;
}

LIVE_TEST(depth_is_no_limit)
{
	const char *old = make_cgroup(t, "%s", nested(t, "old", 20));
	struct run *stat = stat_start(t, "-e page-faults");
	long pages = scaled(10000);
	json_t *rows;

	run_ok(t, "cgload faults %s %ld", old, pages);
	run_ok(t, "cgload faults $DIR/%s %ld", nested(t, "old", 12), pages);
	run_ok(t, "cgload faults %s %ld", make_cgroup(t, "%s", nested(t, "new", 100)), pages);
	rows = stat_stop(stat);

	for (int depth = 2; depth <= 20; depth++) {
		json_t *row = row_in(t, rows, nested(t, "old", depth));
		int below = depth <= 12 ? 2 : 1, here = depth == 12 || depth == 20;

		assert_row_faults(row, "page-faults", below * pages, below);
		assert_self_faults(row, "page-faults", here * pages, here);
	}
	assert_self_faults(row_in(t, rows, nested(t, "new", 100)), "page-faults", pages, 1);
	assert_row_faults(row_in(t, rows, "new"), "page-faults", pages, 1);
}

LIVE_TEST(an_idle_cgroup_is_zero_and_a_socket_needs_only_one_cpu)
{
	const char *busy = make_cgroup(t, "busy"), *idle = make_cgroup(t, "idle");
	struct run *stat = stat_start(t, "-e page-faults --per-socket -G %s -G %s", busy, idle);
	long pages = scaled(10000), sockets_used = 0;
	json_t *rows, *row;
	size_t i;

	run_ok(t, "cgload on %d faults %s %ld", last_cpu(), busy, pages);
	rows = stat_stop(stat);

	assert_true(count_rows(rows, text(t, "%s/idle", t->tree)) > 0);
	json_array_foreach(rows, i, row) {
		assert_int_equal(row_text(row, "place")[0], 'S');
		if (value_of(row, "page-faults") == 0)
			continue;
		assert_string_equal(row_text(row, "cgroup"), text(t, "%s/busy", t->tree));
		assert_row_faults(row, "page-faults", pages, 1);
		sockets_used++;
	}
	assert_int_equal(sockets_used, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(a_cgroup_made_after_the_start_has_its_row),
		live_test(a_path_made_again_has_two_rows),
		live_test(short_lived_children_add_up_to_their_parent),
		live_test(depth_is_no_limit),
		live_test(an_idle_cgroup_is_zero_and_a_socket_needs_only_one_cpu),
	};

	return live_main(tests);
}
