/* Four CPUs of a possible 128, of which the scheduler leaves CPU 3 alone. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "vm/guest.h"

enum { PAGES = 500, PROMISED_SECONDS = 1 };

#define TRACING "/sys/kernel/tracing"
#define OPEN_EVENT TRACING "/events/syscalls/sys_enter_perf_event_open"

static void set_online(struct live *t, int cpu, bool online)
{
	write_file(t, online ? "1" : "0", "/sys/devices/system/cpu/cpu%d/online", cpu);
}

/* Each test starts with CPUs 0-1,3 online. */
static void make_sparse(struct live *t)
{
	assert_string_equal(keep(t, file_read("/sys/devices/system/cpu/possible")), "0-127");
	set_online(t, 1, true);
	set_online(t, 2, false);
	set_online(t, 3, true);
}

static void take_faults(struct live *t, int cpu, const char *cgroup)
{
	run_ok(t, "cgload on %d faults %s %d", cpu, make_cgroup(t, "%s", cgroup), PAGES);
}

/* Over all intervals, whatever their status. place is NULL for "all". */
static double faults_of(struct live *t, const json_t *rows, const char *cgroup, const char *place)
{
	const char *path = text(t, "%s/%s", t->tree, cgroup);
	double sum = 0;
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		if (!strcmp(row_text(row, "cgroup"), path) &&
		    !strcmp(row_text(row, "place"), place ?: "all"))
			sum += json_number_value(json_object_get(event_of(row, "faults"), "value"));
	return sum;
}

LIVE_TEST(sparse_cpus_are_counted)
{
	struct run *stat;
	json_t *rows;

	make_sparse(t);
	stat = stat_start(t, "-A -e faults");
	take_faults(t, 3, "a");
	rows = stat_stop(stat);
	assert_faults(value_of(row_at(rows, text(t, "%s/a", t->tree), "CPU3"), "faults"), PAGES, 1);
	assert_null(strstr(stat->out, "\"CPU2\""));
	assert_null(strstr(stat->out, "partial"));
}

/*
 * No interval has more time than its CPUs had. Returns a letter for each: o for ok, p for partial.
 */
static const char *check_intervals(struct live *t, const json_t *rows, int cpus)
{
	const char *statuses = "";
	double before = 0;
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		double time = json_number_value(json_object_get(row, "time"));

		if (strcmp(row_text(row, "cgroup"), "[idle]") != 0)
			continue;
		/* The CPUs are read one after the other, and the host may stall any of them. */
		assert_true(number_of(event_of(row, "cpu-clock")) / 1e9 <=
			    cpus * (time - before) + 0.3);
		statuses = text(t, "%s%c", statuses, *row_text(event_of(row, "faults"), "status"));
		before = time;
	}
	return statuses;
}

LIVE_TEST(a_cpu_that_goes_down_and_up_counts_again)
{
	const char *statuses;
	struct run *stat;
	json_t *rows;

	make_sparse(t);
	stat = stat_start(t, "-I 100 -e faults,cpu-clock");
	take_faults(t, 1, "before");
	await_text(stat, &stat->out, "/before");
	set_online(t, 1, false);
	take_faults(t, 0, "meanwhile");
	sleep(1); /* a gap long enough to show as a jump */
	set_online(t, 1, true);
	sleep(PROMISED_SECONDS);
	take_faults(t, 1, "after");
	await_text(stat, &stat->out, "/after");
	rows = stat_stop(stat);

	assert_faults(faults_of(t, rows, "before", NULL), PAGES, 1);
	assert_faults(faults_of(t, rows, "meanwhile", NULL), PAGES, 1);
	assert_faults(faults_of(t, rows, "after", NULL), PAGES, 1);
	statuses = check_intervals(t, rows, 3);
	assert_non_null(strstr(statuses, "op"));
	assert_true(text_ends_with(statuses, "o"));
}

/* The CPU is online at both reads, and its old events read without an error. */
LIVE_TEST(a_quick_down_and_up_between_two_reads_is_noticed)
{
	struct run *stat;
	json_t *rows;

	make_sparse(t);
	stat = stat_start(t, "-A -e faults");
	take_faults(t, 1, "before");
	set_online(t, 1, false);
	set_online(t, 1, true);
	sleep(PROMISED_SECONDS);
	take_faults(t, 1, "after");
	take_faults(t, 0, "elsewhere");
	rows = stat_stop(stat);

	assert_faults(faults_of(t, rows, "before", "CPU1"), PAGES, 1);
	assert_faults(faults_of(t, rows, "after", "CPU1"), PAGES, 1);
	assert_status(event_of(row_at(rows, t->tree, "CPU1"), "faults"), "partial");
	assert_status(event_of(row_at(rows, t->tree, "CPU0"), "faults"), "ok");
}

LIVE_TEST(a_cpu_that_was_offline_at_the_start_is_counted)
{
	struct run *stat;

	make_sparse(t);
	stat = stat_start(t, "--per-core -e faults");
	set_online(t, 2, true);
	sleep(PROMISED_SECONDS);
	take_faults(t, 2, "a");
	assert_faults(faults_of(t, stat_stop(stat), "a", "S0-D0-C2"), PAGES, 1);
}

LIVE_TEST(a_cpu_that_stays_down_keeps_its_counts)
{
	struct run *stat;
	json_t *cell;

	make_sparse(t);
	stat = stat_start(t, "-e faults");
	take_faults(t, 1, "a");
	set_online(t, 1, false);
	cell = event_of(row_in(t, stat_stop(stat), "a"), "faults");
	assert_status(cell, "partial");
	assert_faults(number_of(cell), PAGES, 1);
}

static double exported(struct live *t, const char *pattern)
{
	struct run *run = run_ok(t, "wget -qO- http://127.0.0.1:9579/metrics | grep '%s'", pattern);

	return atof(strrchr(run->out, ' '));
}

/* By then it has dropped the privileges that it does not need, and Debian's level 3 needs more. */
LIVE_TEST(serve_reopens_counters_at_either_paranoid_level)
{
	run_ok(t, "ip link set lo up");
	for (int level = 2; level <= 3; level++) {
		const char *name = text(t, "%d", level);
		struct run *serve;

		make_sparse(t);
		write_file(t, name, "/proc/sys/kernel/perf_event_paranoid");
		write_file(t, "event = cs\n", "/tmp/serve.conf");
		serve = start(t, "cgperf serve --config /tmp/serve.conf --listen 127.0.0.1:9579");
		await_text(serve, &serve->err, "serving");
		write_file(t, "event = faults\n", "/tmp/serve.conf");
		kill(serve->pid, SIGHUP);
		await_text(serve, &serve->err, "reloaded");
		set_online(t, 2, true);
		sleep(PROMISED_SECONDS);
		take_faults(t, 2, name);
		sleep(2); /* until the next collection */
		assert_faults(exported(t, text(t, "%s/%s\".*\"faults\"", t->tree, name)), PAGES, 1);
		kill(serve->pid, SIGTERM);
		finish(serve, 0);
	}
}

/* The kernel allocates large arrays and hash tables this way, though not rings. */
static double vmalloc_bytes(struct live *t)
{
	const char *line = strstr(keep(t, file_read("/proc/meminfo")), "VmallocUsed:");

	return 1024 * atof(line + strlen("VmallocUsed:"));
}

LIVE_TEST(maps_follow_the_online_cpus)
{
	const double mib = 1 << 20;
	double before, maps, in_use;
	struct run *serve;

	run_ok(t, "ip link set lo up");
	make_sparse(t);
	set_online(t, 1, false);
	set_online(t, 3, false);
	serve = start(t, "cgperf serve --listen 127.0.0.1:9579");
	await_text(serve, &serve->err, "serving");
	before = exported(t, "^cgperf_map_bytes");
	take_faults(t, 0, "a");
	set_online(t, 3, true);
	await_text(serve, &serve->err, "CPU 3 is online");
	take_faults(t, 3, "b");
	take_faults(t, 0, "c");
	maps = exported(t, "^cgperf_map_bytes");
	print_message("%.1f MiB for one CPU, and %.1f for four\n", before / mib, maps / mib);
	assert_true(before < 12 * mib && maps > before + 4 * mib);
	in_use = vmalloc_bytes(t);
	assert_true(exported(t, "^cgperf_memory_bytes") > maps + mib);
	for (const char *name = "abc"; *name; name++)
		assert_faults(exported(t, text(t, "%s/%c\".*\"page-faults\"", t->tree, *name)),
			      PAGES, 1);
	kill(serve->pid, SIGTERM);
	finish(serve, 0);
	sleep(2); /* until the kernel has freed them */
	assert_near(maps, in_use - vmalloc_bytes(t), maps / 5);
}

/* The last online CPU's column of the function call interrupts. */
static long calls_to_cpu3(struct live *t)
{
	const char *line = strstr(keep(t, file_read("/proc/interrupts")), "CAL:");
	long calls = 0;

	assert_true(line && sscanf(line, "CAL: %*d %*d %ld", &calls) == 1);
	return calls;
}

/*
 * The kernel patches itself on all CPUs a second after the last run ended, so that is waited for.
 * It also flushes their TLBs now and then. Only a reading's calls are in every window.
 */
static long calls_in_ten_reads(struct live *t)
{
	long least = LONG_MAX;

	usleep(1500000);
	for (int window = 0; window < 3; window++) {
		long before = calls_to_cpu3(t), calls;

		usleep(500000);
		calls = calls_to_cpu3(t) - before;
		least = calls < least ? calls : least;
	}
	return least;
}

/* Runs stat for a while, and tells how often it opened an event on CPU 3 and interrupted it. */
static void watch_cpu3(struct live *t, const char *options, long *opens, long *calls)
{
	struct run *stat;

	write_file(t, "", TRACING "/trace");
	stat = stat_start(t, "-I 50 %s", options);
	await_text(stat, &stat->out, "[idle]");
	*calls = calls_in_ten_reads(t);
	stat_stop(stat);
	*opens = 0;
	for (char *at = keep(t, file_read(TRACING "/trace")); (at = strstr(at, "attr_uptr")); at++)
		++*opens;
}

LIVE_TEST(a_cpu_left_out_is_untouched)
{
	long opens, calls;

	make_sparse(t);
	assert_int_equal(mount("tracefs", TRACING, "tracefs", 0, NULL), 0);
	write_file(t, "cpu == 3", OPEN_EVENT "/filter");
	write_file(t, "1", OPEN_EVENT "/enable");
	watch_cpu3(t, "", &opens, &calls);
	assert_true(opens > 0 && calls > 0);
	watch_cpu3(t, "-C 0-1", &opens, &calls);
	assert_int_equal(opens, 0);
	assert_int_equal(calls, 0);
	assert_says(run_ok(t, "cgperf doctor"), out, "give -C 0-1,");
}

static double samples_of(const json_t *rows, const char *path)
{
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		if (!strcmp(row_text(row, "cgroup"), path))
			return json_number_value(json_object_get(row, "samples"));
	return 0;
}

LIVE_TEST(profile_samples_cpus_that_come_online)
{
	struct run *profile;
	json_t *rows;

	make_sparse(t);
	profile = start(
		t, "cgperf profile -v -e faults -c 1 --call-graph fp --sort cgroup --format json");
	await_text(profile, &profile->err, "cgperf: sampling");
	set_online(t, 1, false);
	set_online(t, 1, true);
	set_online(t, 2, true);
	await_text(profile, &profile->err, "CPU 1 is online");
	await_text(profile, &profile->err, "CPU 2 is online");
	take_faults(t, 1, "again");
	take_faults(t, 2, "late");
	kill(profile->pid, SIGINT);
	finish(profile, 0);
	rows = rows_of(profile, profile->out);
	assert_faults(samples_of(rows, text(t, "%s/again", t->tree)), PAGES, 1);
	assert_faults(samples_of(rows, text(t, "%s/late", t->tree)), PAGES, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(sparse_cpus_are_counted),
		live_test(a_cpu_that_goes_down_and_up_counts_again),
		live_test(a_quick_down_and_up_between_two_reads_is_noticed),
		live_test(a_cpu_that_was_offline_at_the_start_is_counted),
		live_test(a_cpu_that_stays_down_keeps_its_counts),
		live_test(serve_reopens_counters_at_either_paranoid_level),
		live_test(maps_follow_the_online_cpus),
		live_test(a_cpu_left_out_is_untouched),
		live_test(profile_samples_cpus_that_come_online),
	};

	return guest_main(tests);
}
