/* Figures from cgroups' controllers and files, in scenes under a scripted kernel. */
#include "base/clock.h"
#include "unit/fake_cgroups.h"
#include "unit/scratch.h"
#include "unit/unit.h"

enum { ROOT, POD, A, B, OTHER };

struct world {
	struct fake_cgroups *fake;
	struct fake_cgroup *at;
	struct tally *tally; /* the last */
	bool continuous;
};

static struct world *make_world(void **state, bool v1, bool has_local)
{
	struct world *w = *state = xcalloc(1, sizeof(*w));

	w->fake = fake_cgroups_new(v1, has_local);
	w->at = w->fake->at;
	for (int i = POD; i <= OTHER; i++)
		fake_mkdir(w->fake, &w->at[i == A || i == B ? POD : ROOT], false);
	return w;
}

static int tear_down(void **state)
{
	struct world *w = *state;

	tally_free(w->tally);
	fake_cgroups_free(w->fake);
	free(w);
	return 0;
}

static void begin(struct world *w, bool continuous)
{
	fake_start(w->fake, w->continuous = continuous);
}

/* An interval in which the cgroups from `first` to `last` ran; none if first is 0. */
static void pass(struct world *w, int ms, int first, int last)
{
	for (int i = first; first && i <= last; i++)
		fake_mark_run(w->fake, &w->at[i]);
	w->fake->now += ms * NS_PER_MS;
	tally_free(w->tally);
	w->tally = fake_finish(w->fake);
}

static struct figure shown(struct world *w, int cgroup, enum cgroup_stat stat)
{
	if (!w->continuous)
		file_counts_read(w->fake->files, w->tally, w->at[cgroup].cgroup, w->fake->now);
	return fake_figure(w->fake, w->tally, &w->at[cgroup], stat);
}

static bool is_active(const struct world *w, int cgroup)
{
	const struct cell *cell = tally_find(w->tally, w->at[cgroup].cgroup, 0);

	return cell && cell->active;
}

static void add_pressure(struct world *w, int cgroup, int ms)
{
	for (struct fake_cgroup *each = &w->at[cgroup]; each; each = each->parent)
		each->pressure_ns[0] += ms * NS_PER_MS;
	fake_write(w->fake, &w->at[cgroup]);
}

static void add_written(struct world *w, int cgroup, int bytes)
{
	w->at[cgroup].own_written[FAKE_DISK] += bytes;
	for (struct fake_cgroup *each = &w->at[cgroup]; each; each = each->parent)
		each->written[FAKE_DISK] += bytes;
	fake_write(w->fake, &w->at[cgroup]);
}

#define assert_figure(figure, number, wanted) \
	(assert_int_equal((figure).count, number), assert_int_equal((figure).status, wanted))
#define assert_throttled(w, cgroup, ms, wanted) \
	assert_figure(shown(w, cgroup, CGROUP_THROTTLED_TIME), (ms)*NS_PER_MS, wanted)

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
	struct world *w = make_world(state, false, true);

	begin(w, false);
	for (size_t scene = 0; scene < ARRAY_SIZE(scenes); scene++) {
		for (int i = 0; i < 3; i++) {
			w->at[POD + i].cpu.own_ns += scenes[scene].own[i] * NS_PER_MS;
			w->at[POD + i].cpu.local_ns += scenes[scene].local[i] * NS_PER_MS;
		}
		pass(w, 1000, A, B);
		assert_throttled(w, ROOT, scenes[scene].wanted[0], STATUS_OK);
		for (int i = 0; i < 3; i++)
			assert_throttled(w, POD + i, scenes[scene].wanted[i], STATUS_OK);
	}
}

static void an_older_kernel_gives_an_ancestors_throttling_with_its_doubt(void **state)
{
	struct world *w = make_world(state, false, false);

	w->at[POD].cpu.own_ns = 5000 * NS_PER_MS;
	begin(w, false);
	w->at[POD].cpu.own_ns += 800 * NS_PER_MS;
	pass(w, 1000, A, A);
	assert_throttled(w, A, 800, STATUS_OK);
	assert_throttled(w, POD, 800, STATUS_OK);
	assert_throttled(w, B, 0, STATUS_OK);
	w->at[POD].cpu.own_ns += 700 * NS_PER_MS;
	pass(w, 1000, A, B);
	assert_throttled(w, B, 700, STATUS_PARTIAL);
	assert_true(shown(w, B, CGROUP_THROTTLED_TIME).doubt == 700 * NS_PER_MS);
	assert_throttled(w, POD, 700, STATUS_OK);

	/* Two limits that may have been used up at the same time are not added. */
	w->at[POD].cpu.own_ns += 600 * NS_PER_MS;
	w->at[A].cpu.own_ns += 600 * NS_PER_MS;
	pass(w, 1000, A, A);
	assert_throttled(w, A, 600, STATUS_PARTIAL);
}

static void check_starved(struct world *w)
{
	w->at[POD].cpu.own_ns = NS_PER_SEC;
	add_pressure(w, A, 700);
	add_pressure(w, B, 5);
	begin(w, false);
	for (int i = 0; i < 5; i++) {
		w->at[POD].cpu.own_ns += 200 * NS_PER_MS;
		w->at[POD].cpu.local_ns = w->at[A].cpu.local_ns += 200 * NS_PER_MS;
		add_pressure(w, A, 200);
		pass(w, 200, 0, 0);
		assert_true(is_active(w, A) && !is_active(w, B) && !is_active(w, POD));
		assert_throttled(w, A, 200, STATUS_OK);
		assert_throttled(w, POD, 200, STATUS_OK);
		assert_figure(shown(w, A, CGROUP_CPU_PRESSURE), 200 * NS_PER_MS, STATUS_OK);
	}
	pass(w, 200, 0, 0);
	assert_false(is_active(w, A));
}

static void a_cgroup_that_is_throttled_without_running_is_active(void **state)
{
	check_starved(make_world(state, false, true));
}

static void an_older_kernel_shows_that_by_its_pressure(void **state)
{
	check_starved(make_world(state, false, false));
}

static void a_controller_that_is_turned_on_later_is_found(void **state)
{
	struct world *w = make_world(state, false, true);

	w->at[POD].bare = w->at[A].bare = w->at[B].bare = true;
	begin(w, true);
	pass(w, 1000, A, A);
	assert_int_equal(shown(w, A, CGROUP_MEMORY_USAGE).status, STATUS_NOT_COUNTED);
	assert_null(tally_find(w->tally, w->at[B].cgroup, 0));
	w->at[POD].bare = w->at[A].bare = false;
	w->at[A].memory.usage = 7;
	pass(w, 1000, 0, 0);
	assert_figure(shown(w, A, CGROUP_MEMORY_USAGE), 7, STATUS_OK);
}

static void a_stall_is_followed_while_nothing_runs(void **state)
{
	struct world *w = make_world(state, false, true);

	begin(w, true);
	pass(w, 1000, A, A);
	for (int i = 0; i < 3; i++) {
		add_pressure(w, A, 1000);
		pass(w, 1000, 0, 0);
		assert_true(is_active(w, A));
		assert_throttled(w, A, 0, STATUS_OK);
		assert_figure(shown(w, A, CGROUP_CPU_PRESSURE), NS_PER_SEC, STATUS_OK);
	}
}

static void only_what_is_asked_for_is_read_and_a_late_reading_is_an_average(void **state)
{
	struct world *w = make_world(state, false, true);

	begin(w, false);
	for (int i = 1; i <= 4; i++) {
		add_pressure(w, A, 500);
		pass(w, 1000, A, OTHER);
		assert_figure(shown(w, OTHER, CGROUP_CPU_PRESSURE), 0, STATUS_OK);
		file_counts_read(w->fake->files, w->tally, NULL, w->fake->now);
		assert_int_equal(
			fake_figure(w->fake, w->tally, &w->at[A], CGROUP_CPU_PRESSURE).status,
			STATUS_NOT_COUNTED);
	}
	assert_figure(shown(w, A, CGROUP_CPU_PRESSURE), 500 * NS_PER_MS, STATUS_SCALED);
}

static void a_cgroup_that_is_made_late_in_a_long_tally_has_its_own_pressure(void **state)
{
	struct world *w = make_world(state, false, true);

	begin(w, false);
	w->fake->now += 8 * NS_PER_SEC;
	fake_sample(w->fake);
	fake_mkdir(w->fake, &w->at[POD], false);
	add_pressure(w, OTHER + 1, 300);
	pass(w, 1000, OTHER + 1, OTHER + 1);
	assert_figure(shown(w, OTHER + 1, CGROUP_CPU_PRESSURE), 300 * NS_PER_MS, STATUS_OK);
}

static void a_controller_that_is_turned_off_leaves_no_zero(void **state)
{
	struct world *w = make_world(state, false, true);

	begin(w, false);
	w->at[A].bare = true;
	pass(w, 1000, A, A);
	assert_int_equal(shown(w, A, CGROUP_THROTTLED_TIME).status, STATUS_NOT_COUNTED);
}

static void an_unsettled_first_reading_is_no_start(void **state)
{
	struct world *w = make_world(state, false, true);

	w->at[A].cpu.own_ns = w->at[A].cpu.local_ns = 5000 * NS_PER_SEC;
	w->at[A].unsettled = true;
	begin(w, true);
	w->at[A].unsettled = false;
	pass(w, 1000, A, A);
	assert_throttled(w, A, 0, STATUS_PARTIAL);
	w->at[A].cpu.own_ns = w->at[A].cpu.local_ns += 7 * NS_PER_MS;
	pass(w, 1000, A, A);
	assert_throttled(w, A, 7, STATUS_OK);
}

static void under_v1_an_old_cgroups_bytes_are_not_a_new_ones(void **state)
{
	struct world *w = make_world(state, true, true);

	begin(w, true);
	fake_mkdir(w->fake, &w->at[POD], false)->written[FAKE_DISK] = 50000;
	fake_write(w->fake, &w->at[OTHER + 1]);
	w->fake->news.first_new_io_id = UINT64_MAX;
	pass(w, 1000, OTHER + 1, OTHER + 1);
	assert_figure(shown(w, OTHER + 1, CGROUP_IO_WRITE_BYTES), 0, STATUS_PARTIAL);
}

static void a_sample_that_is_taken_late_leaves_doubt(void **state)
{
	struct world *w = make_world(state, false, true);

	begin(w, true);
	w->at[A].cpu.own_ns = w->at[A].cpu.local_ns = 1500 * NS_PER_MS;
	w->fake->now += NS_PER_SEC;
	fake_sample(w->fake);
	file_counts_finish(w->fake->files, w->fake->tally, w->fake->now + 500 * NS_PER_MS);
	assert_int_equal(
		fake_figure(w->fake, w->fake->tally, &w->at[A], CGROUP_THROTTLED_TIME).status,
		STATUS_PARTIAL);
}

static void a_removed_cgroup_has_its_last_reading_unless_that_was_lost(void **state)
{
	struct world *w = make_world(state, false, true);

	begin(w, true);
	for (int i = A; i <= B; i++) {
		w->at[i].cpu.own_ns = w->at[i].cpu.local_ns = 300 * NS_PER_MS;
		fake_rmdir(w->fake, &w->at[i]);
		w->fake->removed.len = i == A;
		pass(w, 1000, i, i);
		assert_throttled(w, POD, i == A ? 300 : 0, i == A ? STATUS_OK : STATUS_PARTIAL);
		assert_int_equal(shown(w, ROOT, CGROUP_THROTTLED_TIME).status,
				 i == A ? STATUS_OK : STATUS_PARTIAL);
	}
	pass(w, 1000, POD, POD);
	assert_throttled(w, POD, 0, STATUS_OK);
}

static void under_v1_a_removal_does_not_hide_a_siblings_bytes(void **state)
{
	struct world *w = make_world(state, true, true);

	begin(w, true);
	add_written(w, A, 30);
	pass(w, 1000, A, A);
	add_written(w, B, 30);
	fake_rmdir(w->fake, &w->at[A]);
	pass(w, 1000, B, B);
	assert_figure(shown(w, POD, CGROUP_IO_WRITE_BYTES), 30, STATUS_OK);
	assert_figure(shown(w, ROOT, CGROUP_IO_WRITE_BYTES), 30, STATUS_OK);
}

static void under_v1_a_disk_that_is_not_counted_makes_bytes_partial(void **state)
{
	struct world *w = make_world(state, true, true);

	scratch_write(w->fake->root, "8:16", "block/sdb/dev");
	begin(w, true);
	for (int i = 0; i < 3; i++) {
		scratch_write(w->fake->root, i ? "0 0 0 0 1 0 8 0" : "0 0 0 0 0 0 0 0",
			      "block/sdb/stat");
		add_written(w, A, 5);
		pass(w, 1000, A, A);
		assert_figure(shown(w, A, CGROUP_IO_WRITE_BYTES), 5,
			      i == 1 ? STATUS_PARTIAL : STATUS_OK);
	}
}

#define WORLD_TEST(test) cmocka_unit_test_teardown(test, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_row_has_the_throttling_of_its_tasks_once),
		WORLD_TEST(an_older_kernel_gives_an_ancestors_throttling_with_its_doubt),
		WORLD_TEST(a_cgroup_that_is_throttled_without_running_is_active),
		WORLD_TEST(an_older_kernel_shows_that_by_its_pressure),
		WORLD_TEST(a_controller_that_is_turned_on_later_is_found),
		WORLD_TEST(a_stall_is_followed_while_nothing_runs),
		WORLD_TEST(only_what_is_asked_for_is_read_and_a_late_reading_is_an_average),
		WORLD_TEST(a_cgroup_that_is_made_late_in_a_long_tally_has_its_own_pressure),
		WORLD_TEST(a_controller_that_is_turned_off_leaves_no_zero),
		WORLD_TEST(an_unsettled_first_reading_is_no_start),
		WORLD_TEST(under_v1_an_old_cgroups_bytes_are_not_a_new_ones),
		WORLD_TEST(a_sample_that_is_taken_late_leaves_doubt),
		WORLD_TEST(a_removed_cgroup_has_its_last_reading_unless_that_was_lost),
		WORLD_TEST(under_v1_a_removal_does_not_hide_a_siblings_bytes),
		WORLD_TEST(under_v1_a_disk_that_is_not_counted_makes_bytes_partial),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
