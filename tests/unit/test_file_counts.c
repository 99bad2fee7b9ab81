/* Figures from cgroups' files, over a directory that stands in for the mount. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/file_counts.h"
#include "unit/scratch.h"
#include "unit/unit.h"

enum { CLOCK, THROTTLED, PRESSURE, LIMIT, MEMORY, COLUMNS };
enum { ROOT = 1, POD, A, B, OTHER, FIRST_EXTRA };
enum { NO_LOCAL = -1 };

struct world {
	struct column column[COLUMNS];
	struct columns columns;
	struct cpu_location cpu;
	struct topology topology;
	struct cgroup_mount mount;
	struct cgroup_tree *tree;
	struct file_counts *files;
	struct tally *tally;
	uint64_t now;
};

static struct cgroup *cgroup_at(const struct world *w, uint64_t id)
{
	return cgroup_tree_find(w->tree, id);
}

static void write_file(const struct world *w, uint64_t id, const char *name, char *text)
{
	scratch_write(w->mount.path, text, "%s/%s", cgroup_at(w, id)->path, name);
	free(text);
}

/* Totals, in milliseconds. */
static void set_throttled(const struct world *w, uint64_t id, int own, int local, int periods)
{
	write_file(w, id, "cpu.stat",
		   xasprintf("nr_throttled %d\nthrottled_usec %d\n", periods, own * 1000));
	if (local != NO_LOCAL)
		write_file(w, id, "cpu.stat.local", xasprintf("throttled_usec %d\n", local * 1000));
}

static void set_pressure(const struct world *w, uint64_t id, int ms)
{
	write_file(w, id, "cpu.pressure", xasprintf("some avg10=0.00 total=%d\n", ms * 1000));
}

static int set_up(void **state)
{
	struct world *w = *state = xcalloc(1, sizeof(*w));

	for (int i = THROTTLED; i < COLUMNS; i++)
		w->column[i] = (struct column){ .kind = COLUMN_CGROUP_FILE,
						.merge = i < LIMIT ? MERGE_SUBTREE : MERGE_LEVEL };
	w->column[THROTTLED].stat = CGROUP_THROTTLED_TIME;
	w->column[PRESSURE].stat = CGROUP_CPU_PRESSURE;
	w->column[LIMIT].stat = CGROUP_CPU_LIMIT;
	w->column[MEMORY].stat = CGROUP_MEMORY_USAGE;
	w->columns = (struct columns){ w->column, COLUMNS, COLUMNS };
	w->topology = (struct topology){ 1, { { 1 } }, { { 1 } }, &w->cpu };
	w->mount.path = scratch_make();
	w->tree = cgroup_tree_new(ROOT);
	cgroup_tree_add(w->tree, POD, ROOT, "pod");
	cgroup_tree_add(w->tree, A, POD, "a");
	cgroup_tree_add(w->tree, B, POD, "b");
	cgroup_tree_add(w->tree, OTHER, ROOT, "other");
	w->tally = tally_new(&w->columns, PLACE_ALL, &w->topology);
	w->now = 100 * NS_PER_SEC;
	return 0;
}

static int tear_down(void **state)
{
	struct world *w = *state;

	tally_free(w->tally);
	file_counts_free(w->files);
	cgroup_each(each, w->tree)
		assert_true(each->id == ROOT || each->id == POD || !each->holds);
	cgroup_tree_free(w->tree);
	scratch_remove(w->mount.path);
	free(w);
	return 0;
}

static void begin(struct world *w, bool continuous)
{
	w->files = file_counts_new(&w->columns, &w->mount, w->tree, continuous);
	cgroup_each(each, w->tree)
		file_counts_read(w->files, NULL, each, w->now);
}

/* An interval in which the cgroups from `first` to `last` ran; none if first is 0. */
static void pass(struct world *w, int ms, uint64_t first, uint64_t last)
{
	tally_clear(w->tally);
	for (uint64_t id = first; first && id <= last; id++)
		tally_counts(w->tally, cgroup_at(w, id), 0)[CLOCK] =
			(struct count){ 1, 1, 1, 0, 0 };
	tally_add_span(w->tally, w->now, w->now + ms * NS_PER_MS);
	w->now += ms * NS_PER_MS;
	file_counts_update(w->files, w->tally);
}

static struct count kept(const struct world *w, uint64_t id, int column)
{
	const struct cell *cell = tally_find(w->tally, cgroup_at(w, id), 0);

	return cell ? cell->counts[column] : (struct count){ 0 };
}

static struct count shown(struct world *w, uint64_t id, int column)
{
	file_counts_read(w->files, w->tally, cgroup_at(w, id), w->now);
	return kept(w, id, column);
}

static enum status status_of(struct count count)
{
	return aggregate_status(&(struct aggregate){ count, .cpus = 1 });
}

#define assert_ms(count, ms, status)                      \
	(assert_int_equal((count).value, (ms)*NS_PER_MS), \
	 assert_int_equal(status_of(count), status))

static void a_row_has_the_throttling_of_its_tasks_once(void **state)
{
	/* For the pod and its two containers: by their own limits, by any above too, and the
	 * answer. */
	static const struct {
		int own[3], local[3], wanted[3];
	} scenes[] = {
		{ { 800, 0, 0 }, { 800, 800, 0 }, { 800, 800, 0 } },	 /* the pod's limit */
		{ { 800, 0, 0 }, { 800, 800, 800 }, { 800, 800, 800 } }, /* on both at once */
		{ { 0, 800, 0 }, { 0, 800, 0 }, { 800, 800, 0 } },	 /* a container's */
		{ { 0, 500, 300 }, { 0, 500, 300 }, { 800, 500, 300 } }, /* each container's */
		{ { 800, 800, 0 }, { 800, 800, 0 }, { 800, 800, 0 } },	 /* the same limit twice */
	};
	struct world *w = *state;
	int own[3] = { 0 }, local[3] = { 0 }, periods = 0;

	begin(w, false);
	for (size_t scene = 0; scene < ARRAY_SIZE(scenes); scene++) {
		for (int i = 0; i < 3; i++)
			set_throttled(w, POD + i, own[i] += scenes[scene].own[i],
				      local[i] += scenes[scene].local[i], periods += 10);
		pass(w, 1000, A, B);
		/* In either order of rows. */
		if (scene % 2)
			shown(w, A, THROTTLED);
		assert_ms(shown(w, ROOT, THROTTLED), scenes[scene].wanted[0], STATUS_OK);
		for (int i = 0; i < 3; i++)
			assert_ms(shown(w, POD + i, THROTTLED), scenes[scene].wanted[i], STATUS_OK);
	}
}

static void an_older_kernel_gives_an_ancestors_throttling_with_its_doubt(void **state)
{
	struct world *w = *state;

	set_throttled(w, POD, 5000, NO_LOCAL, 50);
	set_pressure(w, POD, 1);
	begin(w, false);
	set_throttled(w, POD, 5800, NO_LOCAL, 60);
	pass(w, 1000, A, A);
	assert_ms(shown(w, A, THROTTLED), 800, STATUS_OK);
	assert_ms(shown(w, B, THROTTLED), 0, STATUS_OK);
	assert_ms(shown(w, POD, THROTTLED), 800, STATUS_OK);
	set_throttled(w, POD, 6500, NO_LOCAL, 70);
	pass(w, 1000, A, B);
	assert_ms(shown(w, B, THROTTLED), 700, STATUS_PARTIAL);
	assert_int_equal(shown(w, B, THROTTLED).doubt, 700 * NS_PER_MS);
	assert_ms(shown(w, POD, THROTTLED), 700, STATUS_OK);
}

/* A quota of 1 ms a second: the kernel's total stands still for seconds, and then jumps. */
static void a_long_throttle_shows_in_every_interval(void **state)
{
	struct world *w = *state;

	write_file(w, A, "cpu.max", xstrdup("1000 1000000\n"));
	set_throttled(w, A, 0, 0, 0);
	set_pressure(w, A, 700);
	begin(w, false);
	for (int i = 1; i <= 30; i++) {
		int total = i / 12 * 2400 + (i >= 12 ? 700 : 0);

		set_throttled(w, A, total, total, (i + 3) / 5);
		set_pressure(w, A, 700 + i * 200);
		pass(w, 200, i % 12 ? 0 : A, A);
		assert_true(tally_find(w->tally, cgroup_at(w, A), 0)->active);
		assert_ms(shown(w, A, PRESSURE), 200, STATUS_OK);
		if (i == 1)
			assert_ms(shown(w, A, THROTTLED), 0, STATUS_PARTIAL);
		else
			assert_ms(shown(w, A, THROTTLED), 200, STATUS_SCALED);
		assert_int_equal(shown(w, POD, THROTTLED).value, shown(w, A, THROTTLED).value);
	}
	pass(w, 200, 0, 0);
	assert_int_equal(w->tally->cells.len, 0);
}

/* The totals of a starved cgroup after one more interval of 400 ms, and what it must then show. */
struct starved_step {
	int throttled, periods;
	bool ran;
	int value, doubt;
};

static void check_starved(struct world *w, const struct starved_step *steps, int len)
{
	write_file(w, A, "cpu.max", xstrdup("1000 1000000\n"));
	set_throttled(w, A, 0, 0, 0);
	set_pressure(w, A, 1);
	begin(w, false);
	for (int i = 0; i < len; i++) {
		set_throttled(w, A, steps[i].throttled, steps[i].throttled, steps[i].periods);
		set_pressure(w, A, 1 + (i + 1) * 400);
		pass(w, 400, steps[i].ran ? A : 0, A);
		assert_int_equal(shown(w, A, THROTTLED).value, steps[i].value * NS_PER_MS);
		assert_int_equal(shown(w, A, THROTTLED).doubt, steps[i].doubt * NS_PER_MS);
	}
}

static void time_that_may_belong_to_another_interval_is_doubt(void **state)
{
	static const struct starved_step steps[] = {
		{ 400, 1, true, 400, 0 },
		{ 400, 1, true, 0, 400 }, /* it ran just after its files were read */
		{ 400, 1, false, 400, 0 },
		{ 1400, 2, true, 600, 200 },
		{ 1400, 2, false, 400, 0 },
		{ 1900, 3, true, 100, 300 }, /* the next throttle has begun */
		{ 1900, 3, false, 400, 0 },
		{ 3900, 4, true, 1600, 1200 }, /* on two CPUs */
	};

	check_starved(*state, steps, ARRAY_SIZE(steps));
}

static void a_late_end_of_a_period_is_doubt_and_not_zero(void **state)
{
	static const struct starved_step steps[] = {
		{ 0, 1, false, 400, 0 }, { 0, 1, false, 400, 0 }, { 0, 1, false, 400, 0 },
		{ 0, 1, false, 0, 400 }, { 0, 2, false, 400, 0 },
	};

	check_starved(*state, steps, ARRAY_SIZE(steps));
}

static void a_controller_that_is_turned_on_later_is_found(void **state)
{
	struct world *w = *state;

	begin(w, true);
	for (int i = 0; i < 2; i++) {
		pass(w, 1000, A, A);
		assert_int_equal(status_of(kept(w, A, MEMORY)), STATUS_NOT_COUNTED);
	}
	write_file(w, POD, "memory.current", xstrdup("9\n"));
	write_file(w, A, "memory.current", xstrdup("7\n"));
	pass(w, 1000, A, A);
	assert_int_equal(kept(w, A, MEMORY).value, 7);
}

static void waiting_behind_a_neighbour_is_not_throttling(void **state)
{
	struct world *w = *state;

	set_throttled(w, A, 0, 0, 0);
	set_pressure(w, A, 1);
	begin(w, false);
	set_pressure(w, A, 1001);
	pass(w, 1000, 0, 0);
	assert_ms(shown(w, A, THROTTLED), 0, STATUS_OK);
	assert_ms(shown(w, A, PRESSURE), 1000, STATUS_OK);
}

static void only_what_is_asked_for_is_read_and_a_late_reading_is_an_average(void **state)
{
	struct world *w = *state;

	write_file(w, POD, "cpu.max", xstrdup("20000 100000\n"));
	write_file(w, A, "cpu.max", xstrdup("50000 100000\n"));
	begin(w, false);
	for (int i = 1; i <= 4; i++) {
		set_pressure(w, A, i * 500);
		pass(w, 1000, A, OTHER);
		assert_int_equal(shown(w, OTHER, LIMIT).running, 0);
		file_counts_read(w->files, w->tally, NULL, w->now);
		assert_int_equal(kept(w, A, PRESSURE).enabled, 0);
	}
	assert_ms(shown(w, A, PRESSURE), 500, STATUS_SCALED);
	assert_int_equal(shown(w, A, LIMIT).value, 200);
}

static void a_removed_cgroup_leaves_its_parents_throttling_partial(void **state)
{
	struct world *w = *state;

	set_throttled(w, POD, 0, 0, 0);
	begin(w, false);
	cgroup_tree_remove(w->tree, A, w->now);
	pass(w, 1000, A, B);
	assert_int_equal(status_of(shown(w, A, THROTTLED)), STATUS_NOT_COUNTED);
	assert_ms(shown(w, POD, THROTTLED), 0, STATUS_PARTIAL);
	pass(w, 1000, B, B);
	assert_ms(shown(w, POD, THROTTLED), 0, STATUS_OK);
	cgroup_tree_prune(w->tree, w->now);
	assert_null(cgroup_at(w, A));
}

/* Returns the sum of A's pressure, which grows by 600 ms in each of the first 12 seconds. */
static uint64_t collect(struct world *w, uint64_t last, enum status worst)
{
	uint64_t sum = 0;

	set_pressure(w, A, 0);
	begin(w, true);
	for (int second = 1; second <= 30; second++) {
		struct count count;

		set_pressure(w, A, MIN(second, 12) * 600);
		write_file(w, A, "memory.current", xasprintf("%d\n", second));
		pass(w, 1000, second <= 12 ? A : 0, last);
		count = kept(w, A, PRESSURE);
		assert_in_range(count.value, second <= 12 ? 100 * NS_PER_MS : 0, 601 * NS_PER_MS);
		assert_true(status_of(count) <= worst);
		if (second <= 12)
			assert_in_range(kept(w, A, MEMORY).value,
					second - 4 * (worst != STATUS_OK) > 0
						? second - 4 * (worst != STATUS_OK)
						: 1,
					second);
		sum += count.value;
	}
	assert_int_equal(w->tally->cells.len, 0);
	return sum;
}

static void a_collector_reads_few_cgroups_in_every_interval(void **state)
{
	assert_int_equal(collect(*state, B, STATUS_OK), 7200 * NS_PER_MS);
}

static void a_collector_reads_many_cgroups_seldom_and_loses_nothing(void **state)
{
	struct world *w = *state;

	for (uint64_t id = FIRST_EXTRA; id < 200; id++) {
		char name[24];

		snprintf(name, sizeof(name), "%" PRIu64, id);
		cgroup_tree_add(w->tree, id, ROOT, name);
	}
	assert_int_equal(collect(w, 199, STATUS_SCALED), 7200 * NS_PER_MS);
}

#define WORLD_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_row_has_the_throttling_of_its_tasks_once),
		WORLD_TEST(an_older_kernel_gives_an_ancestors_throttling_with_its_doubt),
		WORLD_TEST(a_long_throttle_shows_in_every_interval),
		WORLD_TEST(time_that_may_belong_to_another_interval_is_doubt),
		WORLD_TEST(a_late_end_of_a_period_is_doubt_and_not_zero),
		WORLD_TEST(a_controller_that_is_turned_on_later_is_found),
		WORLD_TEST(waiting_behind_a_neighbour_is_not_throttling),
		WORLD_TEST(only_what_is_asked_for_is_read_and_a_late_reading_is_an_average),
		WORLD_TEST(a_removed_cgroup_leaves_its_parents_throttling_partial),
		WORLD_TEST(a_collector_reads_few_cgroups_in_every_interval),
		WORLD_TEST(a_collector_reads_many_cgroups_seldom_and_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
