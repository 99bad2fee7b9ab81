/* serve, queries, top, profile and doctor, under Linux's drivers on the modelled PMUs. */
#include <pty.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "vm/x86.h"

enum { SPIN_MS = 200 };

static double scraped(struct live *t, const char *page, const char *cgroup, const char *event)
{
	for (char **line = split(t, page, '\n'); *line; line++)
		if (strstr(*line, "cgperf_events_total{") == *line &&
		    strstr(*line, text(t, "\"%s/%s\"", t->tree, cgroup)) &&
		    strstr(*line, text(t, "event=\"%s\"", event)))
			return atof(strrchr(*line, ' '));
	fail_msg("no %s of %s in\n%s", event, cgroup, page);
	return 0;
}

/* All that it wrote to its terminal, with the cursor's movements. */
static const char *top_screen(struct live *t, const char *options)
{
	enum { ROOM = 1 << 14 };
	struct winsize size = { .ws_row = 12, .ws_col = 160 };
	char *screen = keep(t, xcalloc(ROOM, 1));
	ssize_t got, len = 0;
	int master, slave;

	assert_int_equal(openpty(&master, &slave, NULL, NULL, &size), 0);
	run_ok(t, "env TERM=vt100 cgperf top %s <%s >%s", options, ttyname(slave), ttyname(slave));
	close(slave);
	while ((got = read(master, screen + len, ROOM - 1 - len)) > 0)
		len += got;
	close(master);
	return screen;
}

LIVE_TEST(a_collector_answers_prometheus_stat_and_top)
{
	struct run *serve, *query;
	const char *page, *screen;

	run_ok(t, "ip link set lo up");
	serve = start(t, "cgperf serve -e cycles,instructions --topdown --listen 127.0.0.1:9579 "
			 "--socket /tmp/socket");
	await_text(serve, &serve->err, "serving");
	spin_both(t, 2 * SPIN_MS, 0, model_is("adl"));
	sleep(2); /* until the next collection */

	page = run_ok(t, "wget -qO- http://127.0.0.1:9579/metrics")->out;
	assert_within(scraped(t, page, "compute", "cycles"), cycles_of(t, MIX_COMPUTE, 2 * SPIN_MS),
		      0.03);
	assert_within(scraped(t, page, "memory", "instructions"),
		      cycles_of(t, MIX_MEMORY, 2 * SPIN_MS) * mixes[MIX_MEMORY].ipc, 0.05);

	query = run_ok(
		t, "cgperf stat --from /tmp/socket --last 1m --topdown -M ipc --format json -o -");
	for (enum mix mix = MIX_COMPUTE; mix < MIXES; mix++) {
		json_t *row = row_of(t, rows_of(query, query->out), mix);

		assert_within(number_of(metric_of(row, "ipc")), mixes[mix].ipc, 0.02);
		assert_level1(row, mix, 1);
	}

	screen = top_screen(t, "--from /tmp/socket --last 1m --interval-count 1 -G $TREE/memory");
	if (!strstr(screen, "0.50"))
		fail_msg("no IPC of 0.50 in %s", screen);
	kill(serve->pid, SIGTERM);
	finish(serve, 0);
}

/* The sum of the periods of one cgroup's samples in the function that spins. */
static double sampled(struct live *t, const json_t *rows, const char *cgroup)
{
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		if (strcmp(row_text(row, "cgroup"), text(t, "%s/%s", t->tree, cgroup)) == 0 &&
		    strcmp(row_text(row, "symbol"), "spin_until") == 0)
			return json_number_value(json_object_get(row, "children_period"));
	fail_msg("no samples of %s in %s", cgroup, json_dumps(rows, 0));
	return 0;
}

LIVE_TEST(samples_of_cycles_add_up_to_the_cycles)
{
	struct run *profile;
	json_t *rows;

	/* Interrupts take so long here that the kernel would lower the rate, and pause sampling. */
	write_file(t, "100000", "/proc/sys/kernel/perf_event_max_sample_rate");
	write_file(t, "0", "/proc/sys/kernel/perf_cpu_time_max_percent");
	profile = run_ok(t,
			 "cgperf profile -e cycles -c 4000000 -G \"$TREE/*\" --format json -o - -- "
			 "cgpmu spin %d %s %d 0 %s %d %d",
			 2 * SPIN_MS, make_cgroup(t, "compute"), MIX_COMPUTE,
			 make_cgroup(t, "memory"), MIX_MEMORY, model_is("adl"));
	rows = rows_of(profile, profile->out);
	assert_within(sampled(t, rows, "compute"), 2 * SPIN_MS * CYCLES_PER_MS, 0.1);
	assert_within(sampled(t, rows, "memory"), 2 * SPIN_MS * CYCLES_PER_MS, 0.1);
}

static json_t *comparisons_of(struct run *doctor)
{
	json_t *report = json_array_get(doctor->rows ?: rows_of(doctor, doctor->out), 0);

	return json_object_get(json_object_get(report, "verify"), "comparisons");
}

static size_t count_comparisons(struct run *doctor, const char *test, const char *status)
{
	size_t i, count = 0;
	json_t *each;

	json_array_foreach(comparisons_of(doctor), i, each)
		count += !strcmp(row_text(each, "test"), test) &&
			 !strcmp(row_text(each, "status"), status);
	return count;
}

LIVE_TEST(doctor_verifies_every_kind_of_count)
{
	struct run *doctor = run_ok(t, "cgperf doctor --verify --format json");
	size_t i, tasks = model_is("adl") ? 4 : 2;
	json_t *each;

	assert_status(check_of(doctor, "read-cost"), "ok");
	assert_int_equal(count_comparisons(doctor, "software", "ok"), 6);
	assert_int_equal(count_comparisons(doctor, "hardware", "ok"), 2 * tasks);
	assert_int_equal(count_comparisons(doctor, "multiplexed", "ok"), tasks);
	json_array_foreach(comparisons_of(doctor), i, each)
		if (strcmp(row_text(each, "test"), "multiplexed") == 0)
			assert_true(json_number_value(json_object_get(
					    json_object_get(each, "cgperf"), "coverage")) < 0.95);
	assert_int_equal(count_comparisons(doctor, "top-down", "ok"), 4 * tasks);
}

LIVE_TEST(doctor_finds_a_broken_read)
{
	struct run *doctor;

	run_ok(t, "cgpmu break 1");
	doctor = finish(start(t, "cgperf doctor --verify --format json"), ANY_STATUS);
	run_ok(t, "cgpmu break 0");
	assert_int_equal(doctor->status, 1);
	assert_says(doctor, out, "\"agrees\": false");
	/* Instructions of both cgroups, and not their cycles. */
	assert_int_equal(count_comparisons(doctor, "hardware", "fail"), 2);
	assert_int_equal(count_comparisons(doctor, "software", "fail"), 0);
}

LIVE_TEST(doctor_measures_slow_reads)
{
	enum { DELAY_NS = 20000 };
	struct run *doctor;
	json_t *check;

	run_ok(t, "cgpmu delay %d", DELAY_NS);
	doctor = run_ok(t, "cgperf doctor --format json");
	run_ok(t, "cgpmu delay 0");
	check = check_of(doctor, "read-cost");
	assert_status(check, "warn");
	assert_within(atof(row_text(check, "value")), DELAY_NS, 0.1);
	assert_non_null(strstr(row_text(check, "detail"), "switches a second"));
}

int main(void)
{
	const struct model_test tests[] = {
		{ ALL_MODELS, live_test(a_collector_answers_prometheus_stat_and_top) },
		{ ALL_MODELS, live_test(samples_of_cycles_add_up_to_the_cycles) },
		{ ALL_MODELS, live_test(doctor_verifies_every_kind_of_count) },
		{ "spr", live_test(doctor_finds_a_broken_read) },
		{ "spr", live_test(doctor_measures_slow_reads) },
	};

	return run_model_tests(tests, ARRAY_SIZE(tests));
}
