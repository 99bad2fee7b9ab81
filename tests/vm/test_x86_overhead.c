/* --max-overhead on the modelled PMUs, with reads as slow as if a hypervisor trapped them. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "vm/x86.h"

enum { SLOW_NS = 50000, SHORT_US = 300, LONG_US = 6000 };

struct load {
	double accesses, switches, seconds;
};

static const char *task(struct live *t, const char *cgroup, enum mix mix, int us)
{
	const char *directory = text(t, "%s/%s", t->dir, cgroup);

	if (access(directory, F_OK))
		make_cgroup(t, "%s", cgroup);
	return text(t, "%s %d %d ", directory, mix, us);
}

static const char *pair(struct live *t, int compute_us, int memory_us)
{
	return text(t, "%s%s", task(t, "compute", MIX_COMPUTE, compute_us),
		    task(t, "memory", MIX_MEMORY, memory_us));
}

static struct load take_turns(struct live *t, int turns, const char *tasks)
{
	struct run *run = run_ok(t, "cgpmu turns %d %s", turns, tasks);
	struct load load;
	double writes;

	assert_int_equal(sscanf(run->out, "%lf rdpmc %lf wrmsr %lf switches %lf", &load.accesses,
				&writes, &load.switches, &load.seconds),
			 4);
	load.accesses += writes;
	return load;
}

/* Real-time tasks would be held for 50 ms in each second. */
static void slow_down_reads(struct live *t, int ns)
{
	write_file(t, "-1", "/proc/sys/kernel/sched_rt_runtime_us");
	run_ok(t, "cgpmu delay %d", ns);
}

static json_t *count_turns(struct live *t, const char *options, int turns, const char *tasks)
{
	struct run *stat = stat_start(t, "%s", options);

	take_turns(t, turns, tasks);
	return stat_stop(stat);
}

static void stay_within_budget(struct live *t, const char *events, double accesses_when_exact)
{
	struct run *stat = stat_start(t, "%s", events);
	struct load load = take_turns(t, 200, pair(t, 0, 0));
	double share;

	stat_stop(stat);
	assert_true(load.accesses >= accesses_when_exact * load.switches);
	stat = stat_start(t, "%s --max-overhead 1%%", events);
	take_turns(t, 1000, pair(t, 0, 0)); /* spends what was saved up */
	load = take_turns(t, 15000, pair(t, 0, 0));
	stat_stop(stat);
	share = load.accesses * SLOW_NS / 1e9 / load.seconds;
	print_message("%s: %.0f switches a second, %.4f accesses for each, %.2f%% of the time\n",
		      events, load.switches / load.seconds, load.accesses / load.switches,
		      100 * share);
	assert_true(share > 0.003 && share <= 0.01);
}

LIVE_TEST(at_the_highest_rate_reading_takes_no_more_than_the_budget)
{
	slow_down_reads(t, SLOW_NS);
	stay_within_budget(t, "-e cycles,instructions", 2);
	if (model_is("spr"))
		stay_within_budget(t, "--topdown", 6);
	slow_down_reads(t, 0);
}

static void assert_estimated(const json_t *row, const json_t *exact, const char *event,
			     double share)
{
	double value = number_of(event_of(row, event)), right = (double)value_of(exact, event);

	print_message("%s of %s: %+.2f%% at a coverage of %.3f\n", event, row_text(row, "cgroup"),
		      100 * (value / right - 1),
		      json_number_value(json_object_get(event_of(row, event), "coverage")));
	assert_within(value, right, share);
}

/*
 * The truth is an exact count of the same work. It is of user mode alone, since around each switch
 * the model counts the kernel at the rates of the task that left.
 */
static json_t *assert_as_when_exact(struct live *t, const char *events, const char *others,
				    int delay_ns)
{
	/* A set that is multiplexed has fewer samples in a turn. */
	const int turns = *others ? 2000 : 600;
	const char *tasks =
		text(t, "%s%s%s", pair(t, SHORT_US, LONG_US),
		     task(t, "compute", MIX_COMPUTE, SHORT_US), task(t, "other", MIX_MEMORY, 0));
	json_t *exact = count_turns(t, text(t, "-e {%s}", events), turns, tasks), *rows;

	slow_down_reads(t, delay_ns);
	rows = count_turns(t, text(t, "-e {%s},cs%s --max-overhead 5%%", events, others), turns,
			   tasks);
	slow_down_reads(t, 0);
	for (char **event = split(t, events, ','); *event; event++) {
		assert_status(event_of(row_of(t, rows, MIX_COMPUTE), *event), "scaled");
		for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++)
			assert_estimated(row_of(t, rows, mix), row_of(t, exact, mix), *event, 0.03);
	}
	assert_true(value_of(row_of(t, rows, MIX_COMPUTE), "cs") >= 2L * turns);
	assert_status(event_of(row_of(t, rows, MIX_COMPUTE), "cs"), "ok");
	return rows;
}

LIVE_TEST(short_and_long_slices_are_within_three_percent)
{
	json_t *rows = assert_as_when_exact(t, "cycles:u,instructions:u", "", SLOW_NS);

	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++)
		assert_within(number_of(event_of(row_of(t, rows, mix), "instructions:u")) /
				      number_of(event_of(row_of(t, rows, mix), "cycles:u")),
			      mixes[mix].ipc, 0.01);
}

LIVE_TEST(so_is_topdown)
{
	assert_as_when_exact(t,
			     "slots:u,topdown-retiring:u,topdown-bad-spec:u,topdown-fe-bound:u,"
			     "topdown-be-bound:u",
			     "", SLOW_NS / 3);
}

LIVE_TEST(so_is_a_multiplexed_set)
{
	write_file(t, "64", "/sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms");
	assert_as_when_exact(t, "r01b1:u,r02b1:u,r03b1:u,r04b1:u,r05b1:u",
			     ",{r06b1:u,r07b1:u,r08b1:u,r09b1:u,r0ab1:u}", SLOW_NS / 3);
	write_file(t, "4", "/sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms");
}

/* Here a counter runs while it is read, so the slices that are read count twice their share. */
LIVE_TEST(what_a_reading_counts_is_not_scaled_up)
{
	json_t *rows;

	slow_down_reads(t, SLOW_NS);
	rows = count_turns(t, "-e cpu-clock,cycles,instructions --max-overhead 2%", 5000,
			   pair(t, 50, 50));
	slow_down_reads(t, 0);
	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++) {
		json_t *row = row_of(t, rows, mix);

		assert_status(event_of(row, "cycles"), "scaled");
		assert_within(number_of(event_of(row, "cycles")),
			      value_of(row, "cpu-clock") * CYCLES_PER_NS, 0.03);
	}
}

/*
 * The slices of "both" alternate between two mixes, so that any even stride would see only one, and
 * be 71% off. Chance alone gives 71% over the root of the samples, which are about 1,500.
 */
LIVE_TEST(a_fixed_period_does_not_alias)
{
	const char *between = task(t, "other", MIX_OTHER, 0);
	json_t *row;

	slow_down_reads(t, SLOW_NS / 5);
	row = row_in(t,
		     count_turns(t, "-e cycles:u,instructions:u --max-overhead 5%", 8000,
				 text(t, "%s%s%s%s", task(t, "both", MIX_COMPUTE, SHORT_US),
				      between, task(t, "both", MIX_MEMORY, SHORT_US), between)),
		     "both");
	slow_down_reads(t, 0);
	assert_status(event_of(row, "cycles:u"), "scaled");
	assert_within(number_of(event_of(row, "instructions:u")) /
			      number_of(event_of(row, "cycles:u")),
		      (mixes[MIX_COMPUTE].ipc + mixes[MIX_MEMORY].ipc) / 2, 0.08);
}

static double doctors_rate(struct live *t)
{
	return atof(
		row_text(check_of(run_ok(t, "cgperf doctor --format json"), "sampling"), "value"));
}

/* Two new cgroups switch at about that rate for a second. */
static void switch_at(struct live *t, double rate, const char *name)
{
	int us = (int)(1e6 / rate);

	take_turns(
		t, (int)(rate / 2),
		text(t, "%s%s", task(t, name, MIX_COMPUTE, us), task(t, "other", MIX_MEMORY, us)));
}

/* The cgroup must have run. */
static int scaled_intervals(struct live *t, const json_t *rows, const char *name)
{
	const char *path = text(t, "%s/%s", t->tree, name);
	int count = 0;
	json_t *row;
	size_t i;

	assert_true(count_rows(rows, path) > 0);
	json_array_foreach(rows, i, row)
		count += !strcmp(row_text(row, "cgroup"), path) &&
			 strcmp(row_text(event_of(row, "cycles"), "status"), "ok") != 0;
	return count;
}

LIVE_TEST(sampling_begins_at_the_rate_that_doctor_says_and_ends_within_a_second)
{
	struct run *stat;
	json_t *rows;
	double rate;

	slow_down_reads(t, SLOW_NS / 5);
	rate = doctors_rate(t);
	stat = stat_start(t, "-I 250 -e cycles,instructions --max-overhead 1%%");
	sleep(1);
	switch_at(t, 0.7 * rate, "calm");
	switch_at(t, 2 * rate, "busy");
	switch_at(t, 20 * rate, "storm");
	switch_at(t, 0.5 * rate, "recovery");
	switch_at(t, 0.7 * rate, "after");
	rows = stat_stop(stat);
	slow_down_reads(t, 0);
	assert_int_equal(scaled_intervals(t, rows, "calm"), 0);
	assert_true(scaled_intervals(t, rows, "busy") > 0);
	assert_true(scaled_intervals(t, rows, "storm") > 0);
	assert_int_equal(scaled_intervals(t, rows, "after"), 0);
}

LIVE_TEST(a_rare_cgroup_gets_a_figure_and_a_calm_cpu_stays_exact)
{
	struct run *stat, *storm;
	json_t *rows;

	slow_down_reads(t, SLOW_NS / 5);
	stat = stat_start(t, "-e cycles:u,instructions:u --max-overhead 1%%");
	storm = start(t, "cgpmu turns 10000 %s", pair(t, 0, 0));
	usleep(500000);
	take_turns(t, 2, task(t, "rare", MIX_COMPUTE, SHORT_US));
	if (model_is("adl"))
		run_ok(t, "cgpmu spin 100 %s %d 2", make_cgroup(t, "calm"), MIX_MEMORY);
	finish(storm, 0);
	rows = stat_stop(stat);
	slow_down_reads(t, 0);
	assert_status(event_of(row_of(t, rows, MIX_COMPUTE), "cycles:u"), "scaled");
	assert_true(number_of(event_of(row_in(t, rows, "rare"), "cycles:u")) > 2 * SHORT_US * 1000);
	if (model_is("adl"))
		assert_status(event_of(row_in(t, rows, "calm"), "cycles:u"), "ok");
}

static double exported(struct live *t, const char *name)
{
	return atof(strrchr(
		run_ok(t, "wget -qO- http://127.0.0.1:9579/metrics | grep ^%s", name)->out, ' '));
}

static double seconds_by_kernel(struct live *t, pid_t pid)
{
	return atof(
		run_ok(t,
		       "awk '/^run_time_ns/ { n += $2 } END { print n / 1e9 }' /proc/%d/fdinfo/*",
		       pid)
			->out);
}

LIVE_TEST(serve_samples_by_default_and_knows_what_its_hooks_cost)
{
	struct run *serve, *query;
	double ours, kernels;

	run_ok(t, "ip link set lo up");
	write_file(t, "1", "/proc/sys/kernel/bpf_stats_enabled");
	serve = start(t, "cgperf serve --listen 127.0.0.1:9579 --socket /tmp/socket");
	await_text(serve, &serve->err, "serving");
	ours = -exported(t, "cgperf_hook_seconds_total");
	kernels = -seconds_by_kernel(t, serve->pid);
	take_turns(t, 50000, pair(t, 0, 0));
	ours += exported(t, "cgperf_hook_seconds_total");
	kernels += seconds_by_kernel(t, serve->pid);
	write_file(t, "0", "/proc/sys/kernel/bpf_stats_enabled");
	print_message("hooks took %.3f s, and %.3f s by the kernel\n", ours, kernels);
	assert_within(ours, kernels, 0.15);
	assert_true(exported(t, "cgperf_overhead_seconds_total") > ours);
	query = run_ok(
		t,
		"cgperf stat --from /tmp/socket --last 1m -e cycles,cpu-clock --format json -o -");
	assert_status(event_of(row_of(t, rows_of(query, query->out), MIX_COMPUTE), "cycles"),
		      "scaled");
	assert_status(event_of(row_of(t, query->rows, MIX_COMPUTE), "cpu-clock"), "ok");
	kill(serve->pid, SIGTERM);
	finish(serve, 0);
}

int main(void)
{
	const struct model_test tests[] = {
		{ "spr zen", live_test(at_the_highest_rate_reading_takes_no_more_than_the_budget) },
		{ "spr zen", live_test(short_and_long_slices_are_within_three_percent) },
		{ "spr", live_test(so_is_topdown) },
		{ "spr", live_test(so_is_a_multiplexed_set) },
		{ "spr", live_test(what_a_reading_counts_is_not_scaled_up) },
		{ "zen", live_test(a_fixed_period_does_not_alias) },
		{ "spr",
		  live_test(
			  sampling_begins_at_the_rate_that_doctor_says_and_ends_within_a_second) },
		{ "zen", live_test(serve_samples_by_default_and_knows_what_its_hooks_cost) },
		{ "spr adl", live_test(a_rare_cgroup_gets_a_figure_and_a_calm_cpu_stays_exact) },
	};

	return run_model_tests(tests, ARRAY_SIZE(tests));
}
