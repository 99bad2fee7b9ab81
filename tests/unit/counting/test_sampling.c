/* bpf/count_sample.bpf.h and the estimate, over more slices than a guest has time for. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/mem.h"
#include "tally/estimate.h"
#include "unit/unit.h"

#include "unit/fake_bpf.h"

enum { TABLE_BITS = 13, ROWS = (1 << TABLE_BITS) + EXTRA_ROWS, WORDS = 3 + ROW_SAMPLE_WORDS };
enum { READ_NS = 2000, TICK_NS = 1000000, US = 1000, MS = 1000000, MAX_OWNER = 3000 };
enum { A = 1, B, C };

const volatile struct count_layout layout = { .timed = 1,
					      .ns_per_cost = 100 << BUDGET_FRACTION_BITS,
					      .words = WORDS,
					      .table_bits = TABLE_BITS,
					      .needs_clock = 1,
					      .helper_has_times = 1 };

/* One CPU with one counter, which stands still while it is read. */
static struct {
	__u64 state[(sizeof(struct cpu_state) + WORDS * sizeof(struct word_state)) / 8];
	__u64 rows[ROWS][sizeof(struct row_head) / 8 + WORDS];
	__u64 now, count, reads, stall_ns;
	unsigned short seed[3];
	double truth[MAX_OWNER], estimate[MAX_OWNER];
	bool scaled[MAX_OWNER], uncounted[MAX_OWNER];
} cpu_0;

static long read_counter(struct bpf_perf_event_value *value)
{
	cpu_0.now += READ_NS + cpu_0.stall_ns;
	cpu_0.stall_ns = 0;
	cpu_0.reads++;
	*value = (struct bpf_perf_event_value){ cpu_0.count, cpu_0.now, cpu_0.now };
	return 0;
}

#undef bpf_perf_event_read_value
#define bpf_perf_event_read_value(map, index, value, size) read_counter(value)
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#pragma GCC diagnostic ignored "-Wunused-function"
#include "../../../bpf/count_read.bpf.h"

static void *step(void *pointer)
{
	return pointer;
}

static bool has_field(const char *expression)
{
	return *expression;
}

static void *bpf_map_lookup_elem(const void *map, const void *key)
{
	return map == &states ? cpu_0.state : cpu_0.rows[*(const __u32 *)key];
}

static long bpf_ringbuf_output(const void *map, const void *data, __u64 size, __u64 flags)
{
	(void)map, (void)data, (void)size, (void)flags;
	return 0;
}

static __u64 bpf_ktime_get_ns(void)
{
	return cpu_0.now;
}

static __u64 bpf_get_current_task(void)
{
	return 0;
}

static __u32 bpf_get_prandom_u32(void)
{
	return (__u32)jrand48(cpu_0.seed);
}

static struct cpu_state *the_state(void)
{
	return (struct cpu_state *)cpu_0.state;
}

static void add_estimate(struct row_head *row)
{
	struct reading reading = { row->words[0], row->words[1], row->words[2] };

	if (sample_of(row)->estimated)
		reading = estimate_reading(
			&(struct sampled_counter){ sample_of(row), row->ns, reading, 0 });
	cpu_0.scaled[row->owner] |= reading.running < reading.enabled;
	cpu_0.uncounted[row->owner] |= !reading.running;
	if (reading.running)
		cpu_0.estimate[row->owner] +=
			(double)reading.value * (double)reading.enabled / (double)reading.running;
}

static void end_interval(void)
{
	credit(the_state(), 0, 0);
	for (int i = 0; i < ROWS; i++)
		if (cpu_0.rows[i][0])
			add_estimate((struct row_head *)cpu_0.rows[i]);
	memset(cpu_0.rows, 0, sizeof(cpu_0.rows));
	the_state()->used = 0;
}

static void boot(void)
{
	memset(&cpu_0, 0, sizeof(cpu_0));
	the_state()->active = the_state()->words[0].source = 1;
	the_state()->owner = MAX_OWNER - 1;
	end_interval();
}

/* The owner gets the CPU for so long, and the counter grows by `rate` in each nanosecond. */
static void slice(__u64 owner, __u64 ns, __u64 rate)
{
	credit(the_state(), 0, TICKS_AT_SWITCH);
	the_state()->owner = owner;
	choose_whether_to_read(the_state(), 0);
	cpu_0.truth[owner] += (double)(ns * rate);
	while (ns) {
		__u64 part = MIN(ns, TICK_NS - cpu_0.now % TICK_NS);

		cpu_0.now += part;
		cpu_0.count += part * rate;
		ns -= part;
		if (cpu_0.now % TICK_NS == 0 && is_slice_too_long(&the_state()->sampler))
			cut_slice(the_state(), 0);
	}
}

static void storm(__u64 ns, __u64 rate)
{
	for (__u64 end = cpu_0.now + ns; cpu_0.now < end;) {
		slice(A, 5ULL * US, rate);
		slice(B, 5ULL * US, 1);
	}
}

static void calm(__u64 ns, __u64 rate)
{
	for (__u64 end = cpu_0.now + ns; cpu_0.now < end;) {
		slice(A, 250ULL * US, rate);
		slice(B, 250ULL * US, 1);
	}
}

static void assert_estimate(int owner, double share)
{
	print_message("%+.3f%%\n", 100 * (cpu_0.estimate[owner] / cpu_0.truth[owner] - 1));
	assert_true(fabs(cpu_0.estimate[owner] - cpu_0.truth[owner]) <= share * cpu_0.truth[owner]);
}

static double share_of_reading(void)
{
	return (double)cpu_0.reads * READ_NS / (double)cpu_0.now;
}

TEST(below_the_budget_counts_are_exact_even_if_the_cpu_is_stopped_in_a_reading)
{
	boot();
	calm(500ULL * MS, 6);
	cpu_0.stall_ns = 50ULL * MS;
	calm(500ULL * MS, 2);
	end_interval();
	assert_true(share_of_reading() > 0.007);
	assert_false(cpu_0.scaled[A] || cpu_0.scaled[B]);
	assert_estimate(A, 1e-12);
}

TEST(a_storm_in_part_of_an_interval_gets_its_own_weight)
{
	boot();
	for (int i = 0; i < 10; i++) {
		calm(600ULL * MS, 6);
		storm(400ULL * MS, 1);
		end_interval();
	}
	assert_true(cpu_0.scaled[A]);
	assert_estimate(A, 0.03);
	assert_true(share_of_reading() <= 0.0103);
}

TEST(a_few_long_slices_among_many_short_ones_are_not_left_to_chance)
{
	boot();
	for (int i = 0; i < 20; i++) {
		storm(100ULL * MS, 1);
		slice(A, 100ULL * MS, 6);
		if (i % 5 == 4)
			end_interval();
	}
	assert_estimate(A, 0.03);
}

TEST(no_period_aliases)
{
	static const int periods[] = { 2, 3, 8, 60, 120 };

	for (size_t i = 0; i < ARRAY_SIZE(periods); i++) {
		boot();
		for (int turn = 1; turn <= 1200000; turn++) {
			slice(A, 10ULL * US, turn % periods[i] < periods[i] / 2 ? 6 : 1);
			slice(B, 2ULL * US, 1);
			if (turn % 80000 == 0)
				end_interval();
		}
		assert_estimate(A, 0.03);
	}
}

TEST(a_cgroup_that_runs_once_in_a_storm_is_counted)
{
	boot();
	for (int i = 0; i < 20; i++) {
		storm(400ULL * MS, 1);
		slice(C, 20ULL * US, 3);
		storm(100ULL * MS, 1);
		end_interval();
	}
	assert_false(cpu_0.uncounted[C]);
	assert_estimate(C, 1e-12);
}

/* Their first slices alone would take eight times the budget. */
TEST(thousands_of_cgroups_keep_to_the_budget)
{
	__u64 reads = 0, start = 0;

	boot();
	for (int interval = 0; interval < 12; interval++) {
		if (interval == 2)
			reads = cpu_0.reads, start = cpu_0.now;
		for (int turn = 0; turn < 100000; turn++)
			slice(1 + turn % 2500, 10ULL * US, 1);
		end_interval();
	}
	assert_true((double)(cpu_0.reads - reads) * READ_NS <=
		    0.0101 * (double)(cpu_0.now - start));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			below_the_budget_counts_are_exact_even_if_the_cpu_is_stopped_in_a_reading),
		cmocka_unit_test(a_storm_in_part_of_an_interval_gets_its_own_weight),
		cmocka_unit_test(a_few_long_slices_among_many_short_ones_are_not_left_to_chance),
		cmocka_unit_test(no_period_aliases),
		cmocka_unit_test(a_cgroup_that_runs_once_in_a_storm_is_counted),
		cmocka_unit_test(thousands_of_cgroups_keep_to_the_budget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
