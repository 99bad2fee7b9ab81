/* Scaling, statuses and warnings, from scripted readings. */
#include <math.h>

#include "base/clock.h"
#include "unit/rig.h"
#include "unit/unit.h"
#include "unit/warnings.h"

static const struct script_machine two_cpus = { .cores = 2 };

/* Both members of the group get these times, and the same value. */
static void multiplexed(struct rig *rig, uint64_t owner, int cpu, uint64_t value,
			uint64_t enabled_ms, uint64_t running_ms)
{
	struct reading *readings = script_slice(&rig->script, owner, cpu);
	uint64_t ns = enabled_ms * NS_PER_MS;

	readings[rig_counter(rig, RIG_CLOCK)] = (struct reading){ ns, ns, ns };
	readings[rig_counter(rig, RIG_CYCLES)] = readings[rig_counter(rig, RIG_INSTRUCTIONS)] =
		(struct reading){ value, ns, running_ms * NS_PER_MS };
}

/* The totals are (0, 10, 0), (100, 20, 1) and (110, 30, 11). Scaled whole, they would fall. */
TEST(each_interval_is_scaled_on_its_own)
{
	const struct figure *figure;
	struct rig rig;

	rig_open(&rig, two_cpus, PLACE_ALL);
	multiplexed(&rig, SCRIPT_ROOT, 0, 0, 10, 0);
	rig_report(&rig);
	figure = rig_figure(&rig, "/", "all", "cycles");
	assert_int_equal(figure->status, STATUS_NOT_COUNTED);
	assert_true(isnan(figure->value));
	assert_int_equal(rig_figure(&rig, "/", "all", "ipc")->status, STATUS_NOT_COUNTED);

	multiplexed(&rig, SCRIPT_ROOT, 0, 100, 10, 1);
	rig_report(&rig);
	assert_int_equal(rig_figure(&rig, "/", "all", "cycles")->count, 1000);

	multiplexed(&rig, SCRIPT_ROOT, 0, 10, 10, 10);
	rig_report(&rig);
	figure = rig_figure(&rig, "/", "all", "cycles");
	assert_int_equal(figure->count, 1010);
	assert_int_equal(figure->status, STATUS_PARTIAL);
	assert_float_equal(figure->coverage, 11.0 / 30, 1e-6);
	rig_close(&rig);
}

TEST(each_cpu_is_scaled_before_the_sum)
{
	const struct figure *figure;
	struct rig rig;

	rig_open(&rig, two_cpus, PLACE_ALL);
	multiplexed(&rig, SCRIPT_ROOT, 0, 100, 10, 1);
	multiplexed(&rig, SCRIPT_ROOT, 1, 100, 10, 10);
	rig_report(&rig);
	figure = rig_figure(&rig, "/", "all", "cycles");
	assert_int_equal(figure->count, 1100);
	assert_int_equal(figure->status, STATUS_SCALED);
	assert_float_equal(figure->coverage, 0.55, 1e-6);
	assert_int_equal(rig_figure(&rig, "/", "all", "cpu-clock")->status, STATUS_OK);
	rig_close(&rig);
}

TEST(a_burst_that_missed_the_counter_takes_its_own_cgroups_rate)
{
	struct rig rig;
	uint64_t a, b;

	rig_open(&rig, two_cpus, PLACE_ALL);
	a = script_mkdir(&rig.script, SCRIPT_ROOT, "a");
	b = script_mkdir(&rig.script, SCRIPT_ROOT, "b");
	multiplexed(&rig, a, 0, 100, 1, 1);
	multiplexed(&rig, b, 0, 0, 1, 0);
	multiplexed(&rig, a, 1, 0, 3, 0);
	rig_report(&rig);
	assert_int_equal(rig_figure(&rig, "/a", "all", "cycles")->count, 400);
	assert_int_equal(rig_figure(&rig, "/a", "all", "cycles")->status, STATUS_SCALED);
	assert_int_equal(rig_figure(&rig, "/b", "all", "cycles")->status, STATUS_NOT_COUNTED);
	assert_int_equal(rig_figure(&rig, "/", "all", "cycles")->status, STATUS_PARTIAL);
	rig_close(&rig);
}

TEST(no_scale_leaves_counts_raw)
{
	struct rig rig;

	rig_open(&rig, two_cpus, PLACE_ALL);
	rig.script.feed->close(rig.script.feed);
	script_start(&rig.script, &rig.plan, true);
	rig.request.feed = rig.script.feed;
	multiplexed(&rig, SCRIPT_ROOT, 0, 100, 10, 1);
	rig_report(&rig);
	assert_int_equal(rig_figure(&rig, "/", "all", "cycles")->count, 100);
	assert_float_equal(rig_figure(&rig, "/", "all", "cycles")->coverage, 0.1, 1e-6);
	rig_close(&rig);
}

TEST(half_a_pair_gives_no_ipc)
{
	struct reading *readings;
	struct rig rig;

	rig_open(&rig, two_cpus, PLACE_ALL);
	readings = script_slice(&rig.script, SCRIPT_ROOT, 0);
	readings[rig_counter(&rig, RIG_CYCLES)] = (struct reading){ 500, 100, 100 };
	readings[rig_counter(&rig, RIG_INSTRUCTIONS)] = (struct reading){ 0, 100, 0 };
	rig_report(&rig);
	assert_int_equal(rig_figure(&rig, "/", "all", "cycles")->count, 500);
	assert_int_equal(rig_figure(&rig, "/", "all", "ipc")->status, STATUS_NOT_COUNTED);
	assert_true(isnan(rig_figure(&rig, "/", "all", "ipc")->value));
	rig_close(&rig);
}

TEST(a_failed_read_makes_only_its_places_partial)
{
	for (enum place_kind kind = PLACE_ALL; kind <= PLACE_CPU; kind++) {
		const char *failing = kind == PLACE_ALL ? "all" : "CPU1";
		struct strings warnings;
		struct rig rig;

		warnings_catch(&warnings);
		rig_open(&rig, two_cpus, kind);
		rig_ran(&rig, SCRIPT_ROOT, 0, 10, 1000);
		rig_ran(&rig, SCRIPT_ROOT, 1, 10, 1000);
		script_fail_read(&rig.script, rig_counter(&rig, RIG_CYCLES), 1);
		rig_report(&rig);
		assert_int_equal(rig_figure(&rig, "/", failing, "cycles")->status, STATUS_PARTIAL);
		assert_int_equal(rig_figure(&rig, "/", failing, "ipc")->status, STATUS_PARTIAL);
		assert_int_equal(rig_figure(&rig, "/", failing, "cpu-clock")->status, STATUS_OK);
		if (kind == PLACE_CPU)
			assert_int_equal(rig_figure(&rig, "/", "CPU0", "cycles")->status,
					 STATUS_OK);
		assert_int_equal(collector_health(rig.script.feed)->read_errors, 1);
		assert_int_equal(warnings_with(&warnings, "could not be read"), 1);
		rig_close(&rig);
		warnings_end(&warnings);
	}
}

static int implausible_warnings(uint64_t owner, uint64_t instructions)
{
	struct strings warnings;
	struct rig rig;
	int count;

	warnings_catch(&warnings);
	rig_open(&rig, two_cpus, PLACE_ALL);
	for (int second = 0; second < 3; second++) {
		rig_ran(&rig, owner, 0, 1000, instructions);
		rig_report(&rig);
	}
	count = warnings_with(&warnings, "instructions is implausible");
	assert_int_equal(warnings_with(&warnings, "cycles is implausible"), 0);
	rig_close(&rig);
	warnings_end(&warnings);
	return count;
}

TEST(an_implausible_counter_is_called_out_once)
{
	assert_int_equal(implausible_warnings(SCRIPT_ROOT, 395), 1);
	assert_int_equal(implausible_warnings(SCRIPT_ROOT, UINT64_C(1) << 47), 1);
	assert_int_equal(implausible_warnings(SCRIPT_ROOT, 50000000), 0);
	assert_int_equal(implausible_warnings(CGROUP_ID_IDLE, 395), 0);
}

TEST(an_unknown_owner_goes_to_lost_and_says_so)
{
	struct strings warnings;
	struct rig rig;

	warnings_catch(&warnings);
	rig_open(&rig, two_cpus, PLACE_ALL);
	rig_ran(&rig, 999999, 0, 7, 1000);
	rig_report(&rig);
	assert_int_equal(rig_figure(&rig, "[lost]", "all", "cpu-clock")->count, 7 * NS_PER_MS);
	assert_int_equal(rig_figure(&rig, "/", "all", "cpu-clock")->count, 0);
	assert_int_equal(warnings_with(&warnings, "[lost]"), 1);
	rig_close(&rig);
	warnings_end(&warnings);
}

TEST(rows_after_an_untraced_switch_are_flagged_for_that_interval)
{
	struct rig rig;
	uint64_t a;

	rig_open(&rig, two_cpus, PLACE_ALL);
	a = script_mkdir(&rig.script, SCRIPT_ROOT, "a");
	rig_ran(&rig, script_mkdir(&rig.script, a, "x"), 0, 1, 1000);
	rig_ran(&rig, script_mkdir(&rig.script, a, "y"), 0, 1, 1000000);
	rig_ran(&rig, rig.script.next.slices.at[0].owner, 0, 0, 300);
	rig.script.next.slices.at[2].doubt = true;
	rig_report(&rig);
	assert_true(rig_row(&rig, "/a/x", "all")->untraced && rig_row(&rig, "/a", "all")->untraced);
	assert_false(rig_row(&rig, "/a/y", "all")->untraced);
	assert_int_equal(rig_figure(&rig, "/a/x", "all", "instructions")->count, 1000);
	assert_int_equal(rig_figure(&rig, "/a/x", "all", "instructions")->status, STATUS_PARTIAL);
	assert_int_equal(rig_figure(&rig, "/a/x", "all", "ipc")->status, STATUS_PARTIAL);
	assert_int_equal(rig_figure(&rig, "/a", "all", "instructions")->doubt, 300);
	assert_int_equal(rig_figure(&rig, "/a", "all", "instructions")->status, STATUS_OK);
	tally_clear(rig.tally);
	rig_ran(&rig, a, 0, 1, 1000);
	rig_report(&rig);
	assert_false(rig_row(&rig, "/a", "all")->untraced);
	rig_close(&rig);
}

TEST(a_removed_cgroup_is_kept_for_late_counts_and_then_freed)
{
	struct rig rig;
	uint64_t gone;

	rig_open(&rig, two_cpus, PLACE_ALL);
	gone = script_mkdir(&rig.script, SCRIPT_ROOT, "gone");
	cgroup_tree_remove(rig.script.tree, gone, rig.script.now_ns);
	rig_report(&rig);
	rig_ran(&rig, gone, 0, 1, 1000);
	for (int second = 0; second < 10; second++)
		rig_report(&rig);
	assert_int_equal(rig_figure(&rig, "/gone", "all", "instructions")->count, 1000);
	tally_clear(rig.tally);
	rig_report(&rig);
	assert_null(cgroup_tree_find(rig.script.tree, gone));
	rig_close(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_interval_is_scaled_on_its_own),
		cmocka_unit_test(each_cpu_is_scaled_before_the_sum),
		cmocka_unit_test(a_burst_that_missed_the_counter_takes_its_own_cgroups_rate),
		cmocka_unit_test(no_scale_leaves_counts_raw),
		cmocka_unit_test(half_a_pair_gives_no_ipc),
		cmocka_unit_test(a_failed_read_makes_only_its_places_partial),
		cmocka_unit_test(an_implausible_counter_is_called_out_once),
		cmocka_unit_test(an_unknown_owner_goes_to_lost_and_says_so),
		cmocka_unit_test(rows_after_an_untraced_switch_are_flagged_for_that_interval),
		cmocka_unit_test(a_removed_cgroup_is_kept_for_late_counts_and_then_freed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
