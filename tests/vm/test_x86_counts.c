/* Counts, and register accesses for each switch, under Linux's drivers on the modelled PMUs. */
#include "base/file.h"
#include "vm/x86.h"

enum { SPIN_MS = 200 };

/* On Alder Lake CPU 0 is a P-core and CPU 1 an E-core. Elsewhere the tasks take turns on one. */
static int second_cpu(void)
{
	return model_is("adl");
}

/* Counting must be on. */
static void assert_accesses(struct live *t, const char *from, const char *to, const char *wanted)
{
	const char *first = make_cgroup(t, "%s", from);
	struct run *run = run_ok(t, "cgpmu pingpong %s %s", first,
				 strcmp(from, to) ? make_cgroup(t, "%s", to) : first);

	assert_string_equal(run->out, text(t, "%s\n", wanted));
}

static void assert_no_warning(const struct run *run)
{
	if (strstr(run->err, "warning"))
		fail_run(run, "it warned");
}

LIVE_TEST(the_default_events_are_exact_beside_the_watchdog)
{
	struct run *stat = stat_start(t, "%s", "");
	json_t *rows;

	assert_string_equal(keep(t, file_read("/proc/sys/kernel/nmi_watchdog")), "1");
	spin_both(t, SPIN_MS, 0, second_cpu());
	assert_accesses(t, "a", "b", "2 rdpmc 0 wrmsr");
	assert_accesses(t, "c", "c", "0 rdpmc 0 wrmsr");
	rows = stat_stop(stat);
	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++) {
		json_t *row = row_of(t, rows, mix);

		assert_within(value_of(row, "cycles"), cycles_of(t, mix, SPIN_MS), 0.03);
		assert_within(value_of(row, "cycles"), value_of(row, "cpu-clock") * CYCLES_PER_NS,
			      0.002);
		assert_within(number_of(metric_of(row, "ipc")), mixes[mix].ipc, 0.02);
	}
	assert_no_warning(stat);
}

LIVE_TEST(topdown_level1_needs_no_catalogue)
{
	struct run *stat = stat_start(t, "--topdown");
	json_t *rows;

	spin_both(t, SPIN_MS, 0, second_cpu());
	if (model_is("spr adl"))
		assert_accesses(t, "a", "b", "2 rdpmc 4 wrmsr");
	rows = stat_stop(stat);
	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++)
		assert_level1(row_of(t, rows, mix), mix, 1);
	assert_no_warning(stat);
}

static void assert_level2(struct live *t, const json_t *row, enum mix mix)
{
	static const char *const parts[][2] = { { "heavy_operations", "light_operations" },
						{ "branch_mispredicts", "machine_clears" },
						{ "fetch_latency", "fetch_bandwidth" },
						{ "memory_bound", "core_bound" } };
	const double *shares = mixes[mix].shares;

	for (int i = 0; i < 8; i++) {
		double part = shares[HEAVY_OPERATIONS + i / 2];
		json_t *metric =
			metric_of(row, text(t, model_is("adl") ? "cpu_core/tma_%s/" : "tma_%s",
					    parts[i / 2][i % 2]));

		assert_status(metric, "ok");
		assert_near(number_of(metric), 100 * (i % 2 ? shares[i / 2] - part : part), 1);
	}
}

LIVE_TEST(topdown_level2_is_one_group_and_one_read)
{
	struct run *stat = stat_start(t, "--td-level 2");
	json_t *rows;

	spin_both(t, SPIN_MS, 0, 0);
	assert_accesses(t, "a", "b", "2 rdpmc 4 wrmsr");
	rows = stat_stop(stat);
	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++) {
		assert_level1(row_of(t, rows, mix), mix, 1);
		assert_level2(t, row_of(t, rows, mix), mix);
	}
}

/* topdown_level1_needs_no_catalogue has the sibling idle. */
LIVE_TEST(topdown_is_right_with_a_busy_sibling)
{
	struct run *stat = stat_start(t, "--topdown");
	json_t *rows;

	spin_both(t, 4 * SPIN_MS, 0, 1);
	rows = stat_stop(stat);
	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++)
		assert_level1(row_of(t, rows, mix), mix, 2);
}

LIVE_TEST(hybrid_topdown_with_a_catalogue_is_one_group_and_four_columns)
{
	json_t *plan = plan_of(t, CATALOG " --topdown");

	assert_int_equal(groups_on(plan, "cpu_core"), 1);
	assert_int_equal(groups_on(plan, "cpu_atom"), 1);
	assert_int_equal(json_array_size(json_object_get(plan, "metrics")), 4);
	assert_int_equal(groups_on(plan_of(t, CATALOG " -M TopdownL1"), "cpu_core"), 1);
}

static void assert_vendor_metric(const json_t *row, enum mix mix)
{
	const char *name =
		model_is("adl") ? "cpu_core/tma_info_memory_l1mpki/" : "tma_info_memory_l1mpki";
	double right = 1000 * ordinary_rate(0xd1, 0x08, mix) / mixes[mix].ipc;

	if (model_is("zen")) {
		name = "branch_misprediction_ratio";
		right = 100 * ordinary_rate(0xc3, 0, mix) / ordinary_rate(0xc2, 0, mix);
	}
	assert_status(metric_of(row, name), "scaled");
	assert_within(number_of(metric_of(row, name)), right, 0.03);
	assert_within(number_of(event_of(row, "branches")),
		      number_of(event_of(row, "cpu-clock")) * CYCLES_PER_NS *
			      ordinary_rate(model_is("zen") ? 0xc2 : 0xc4, 0, mix),
		      0.03);
}

/*
 * The kernel takes a group to be running while it reprograms the stopped PMU. On a CPU this slow
 * that is 4% of the usual turn of 4 ms.
 */
static void lengthen_turns(struct live *t)
{
	write_file(t, "16", "/sys/bus/event_source/devices/%s/perf_event_mux_interval_ms",
		   model_is("adl") ? "cpu_core" : "cpu");
}

/*
 * Intel's formula for Skylake gives a thread that runs alone half of its recovery, and the rest to
 * the back end.
 */
static void assert_level1_of_lone_thread(const json_t *row, enum mix mix)
{
	double shares[SHARES];

	memcpy(shares, mixes[mix].shares, sizeof(shares));
	shares[BACKEND_BOUND] += shares[BAD_SPECULATION] / 4;
	shares[BAD_SPECULATION] -= shares[BAD_SPECULATION] / 4;
	assert_shares(row, shares, 1);
}

LIVE_TEST(vendor_metrics_are_right_when_multiplexed)
{
	struct run *stat;
	json_t *rows;

	lengthen_turns(t);
	stat = stat_start(
		t, CATALOG " -e cpu-clock,branches --topdown -M %s",
		model_is("zen")
			? "PipelineL2,branch_misprediction_ratio"
			: "TopdownL2,tma_info_memory_l1mpki,tma_dram_bound,tma_ports_utilization");
	/* On the sibling thread, cgperf would halve the rates in the turns of some groups. */
	if (model_is("skx"))
		run_ok(t, "taskset -p 1 %d", stat->pid);
	/* cgperf reads after 1.5 s. The rest must be long enough to give each group several turns.
	 */
	spin_both(t, 6 * SPIN_MS, 0, 0);
	rows = stat_stop(stat);
	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++) {
		assert_vendor_metric(row_of(t, rows, mix), mix);
		if (model_is("skx"))
			assert_level1_of_lone_thread(row_of(t, rows, mix), mix);
		else
			assert_level1(row_of(t, rows, mix), mix, 1);
	}
	assert_no_warning(stat);
}

/* The watchdog has a fixed counter on Intel, and the first of these another. */
LIVE_TEST(events_take_turns_on_the_counter_that_another_user_leaves)
{
	struct run *holder = start(t, "cghold instructions %d", model_is("zen skx") ? 4 : 8), *stat;
	json_t *rows;

	await_text(holder, &holder->out, "holding");
	stat = stat_start(t, "-e cpu-clock,r01b1,r02b1");
	spin_both(t, SPIN_MS, 0, 0);
	rows = stat_stop(stat);
	assert_says(stat, err, "others hold counters");
	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++) {
		json_t *row = row_of(t, rows, mix);
		double cycles = (double)value_of(row, "cpu-clock") * CYCLES_PER_NS;

		for (unsigned umask = 1; umask <= 2; umask++) {
			json_t *cell = event_of(row, text(t, "r%02xb1", umask));

			assert_status(cell, "scaled");
			assert_within(number_of(cell), cycles * ordinary_rate(0xb1, umask, mix),
				      0.03);
		}
	}
}

static void set_online(struct live *t, int cpu, bool online)
{
	write_file(t, online ? "1" : "0", "/sys/devices/system/cpu/cpu%d/online", cpu);
}

/* CPU 2 joins a PMU that has another CPU, and CPU 3 one that had none. */
LIVE_TEST(hybrid_cpus_that_come_up_later_are_counted)
{
	struct run *stat;
	json_t *rows;

	for (int cpu = 1; cpu <= 3; cpu++)
		set_online(t, cpu, false);
	stat = stat_start(t, "-e cycles --topdown");
	for (int cpu = 1; cpu <= 3; cpu++)
		set_online(t, cpu, true);
	await_text(stat, &stat->err, "CPU 3 is online");
	spin_one(t, 300, MIX_COMPUTE, 2);
	spin_one(t, 300, MIX_MEMORY, 3);
	rows = stat_stop(stat);
	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++) {
		assert_within(number_of(event_of(row_of(t, rows, mix), "cycles")), 0.6e9, 0.03);
		assert_level1(row_of(t, rows, mix), mix, 1);
	}
}

int main(void)
{
	const struct model_test tests[] = {
		{ ALL_MODELS, live_test(the_default_events_are_exact_beside_the_watchdog) },
		{ ALL_MODELS, live_test(topdown_level1_needs_no_catalogue) },
		{ "spr adl", live_test(topdown_level2_is_one_group_and_one_read) },
		{ "skx", live_test(topdown_is_right_with_a_busy_sibling) },
		{ "adl", live_test(hybrid_topdown_with_a_catalogue_is_one_group_and_four_columns) },
		{ ALL_MODELS, live_test(vendor_metrics_are_right_when_multiplexed) },
		{ ALL_MODELS,
		  live_test(events_take_turns_on_the_counter_that_another_user_leaves) },
		{ "adl", live_test(hybrid_cpus_that_come_up_later_are_counted) },
	};

	return run_model_tests(tests, ARRAY_SIZE(tests));
}
