/*
 * Each system call that acquires something is made to fail in turn; see workloads/failcall.c.
 * cgperf must then leak nothing, and either give the right result or exit 1 and name the cause.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "live/rows.h"

/* Most of a run is spent waiting for the kernel, so several go on at once. */
enum { AT_ONCE = 8 };

/* The status for a command that could not be started, as a shell has it. */
enum { CANNOT_RUN = 126 };

/* Of the calls that another command shares with stat, one in this many is tried again. */
enum { SHARED_STRIDE = 6 };

#define STAT "cgperf stat --format json -o - -e cpu-clock," MARK_TRACEPOINT

struct scenario {
	/* $SLOT is a cgroup's directory, and $NAME a word, that no other run has at the time. */
	const char *command;
	const char *only; /* if not NULL, only the calls with this in their names fail */
	bool beyond_stat;
	void (*drive)(struct live *t, struct run *run); /* may be NULL */
	bool (*is_right)(struct run *run);
};

struct trial {
	const char *point;
	struct run *run;
	int log;
};

static struct trial trial_start(struct live *t, const struct scenario *scenario, const char *point,
				int slot)
{
	struct trial trial = { .point = point, .log = memfd_create("log", MFD_CLOEXEC) };

	setenv("SLOT", text(t, "%s/slot%d", t->dir, slot), 1);
	setenv("NAME", text(t, "%s-%d", t->tree + 1, slot), 1);
	setenv("POINT", point, 1);
	trial.run = start(t, "env LC_ALL=C failcall /proc/%d/fd/%d \"$POINT\" %s", getpid(),
			  trial.log, scenario->command);
	return trial;
}

/* libbpf keeps errno to itself where it reads the kernel's BTF or probes for features. */
static bool names_the_cause(const struct run *run, const char *failed)
{
	if (strstr(run->err, strerror(ENFILE)))
		return true;
	if (text_after(failed, "openat /sys/kernel/btf/"))
		return strstr(run->err, "BTF");
	/* Taking BTF for unsupported, it loads no global functions, and some verifiers give up. */
	if (text_after(failed, "bpf 18"))
		return strstr(run->err, "verifier");
	return (text_after(failed, "bpf program ''") || text_after(failed, "bpf map 'libbpf_")) &&
	       strstr(run->err, "cannot load");
}

static const char *find_fault(struct live *t, const struct scenario *scenario, struct run *run,
			      const char *log)
{
	const char *leak = strstr(log, "\nleak"), *failed = strstr(log, "\nfailed ");

	if (strstr(run->err, "Sanitizer") || strstr(run->err, "runtime error"))
		return "a sanitizer's report";
	/* A map that was mapped before can fail again only for lack of memory, which aborts. */
	if (failed && text_after(failed, "\nfailed mmap anon_inode:bpf-map") &&
	    strstr(run->err, "out of memory"))
		return NULL;
	if (run->status > 1 && run->status != CANNOT_RUN)
		return text(t, "status %d", run->status);
	if (leak)
		return leak + 1;
	if (run->status == 0)
		return scenario->is_right(run) ? NULL : "a wrong result";
	if (!failed)
		return "a failure that was not injected";
	return names_the_cause(run, failed + strlen("\nfailed ")) ? NULL : "the cause is not named";
}

/* Returns the log, and counts a fault after describing it, so that one run shows them all. */
static char *trial_finish(struct live *t, const struct scenario *scenario, struct trial *trial,
			  int *faults)
{
	const char *fault;
	char *log;

	if (scenario->drive)
		scenario->drive(t, trial->run);
	finish(trial->run, ANY_STATUS);
	log = text(t, "\n%s", (char *)keep(t, file_read_fd(trial->log, SIZE_MAX, NULL)));
	close(trial->log);
	fault = find_fault(t, scenario, trial->run, log);
	if (fault) {
		fprintf(stderr, "--- with '%s' failing: %.300s\n%.600s%.3000s\n", trial->point,
			fault, trial->run->out, trial->run->err);
		++*faults;
	}
	return log;
}

/* Calls that a loop repeats are tried once or twice; those on other people's cgroups not at all. */
static bool is_worth_failing(struct live *t, const struct scenario *scenario, const char *point)
{
	const char *in_mount = strstr(point, text(t, "%s/", t->mount));
	int use = atoi(strrchr(point, '#') + 1);

#ifdef SANITIZED
	/* The sanitizers' own calls cannot be told from ours, and they abort if one fails. */
	if (text_after(point, "prlimit64"))
		return false;
#endif
	if (scenario->only && !strstr(point, scenario->only))
		return false;
	if (in_mount && !strstr(point, "/cgperf-live-N-N #") && !strstr(point, "/cgperf-N #") &&
	    !strstr(point, "/cgroup."))
		return false;
	if (text_after(point, "bpf 18") || text_after(point, "bpf 35")) /* BTF, and binding maps */
		return use <= 2;
	return use <= (text_after(point, "openat /sys/dev") ? 1 : 12);
}

/* The log of a run in which nothing fails. */
static const char *rehearse(struct live *t, const struct scenario *scenario)
{
	struct trial trial = trial_start(t, scenario, "-", 0);
	int faults = 0;
	const char *log = trial_finish(t, scenario, &trial, &faults);

	assert_int_equal(faults, 0);
	return log;
}

/* A count may also say that it is not whole, if the reason is given. */
static bool has_the_faults(struct run *run)
{
	json_t *rows = rows_of(run, run->out), *event;
	int64_t doubt;

	if (json_array_size(rows) != 1)
		return false;
	event = event_of(json_array_get(rows, 0), MARK_TRACEPOINT);
	doubt = doubt_of(json_array_get(rows, 0), MARK_TRACEPOINT);
	if (!doubt && strcmp(row_text(event, "status"), "ok") != 0)
		return strstr(run->err, strerror(ENFILE));
	return llabs(json_integer_value(json_object_get(event, "value")) - 1000) <= doubt;
}

static const struct scenario plain_stat = { .command = STAT " -- cgload faults - 1000",
					    .is_right = has_the_faults };

static void fail_each_call(struct live *t, const struct scenario *scenario)
{
	const char *of_stat = scenario->beyond_stat ? rehearse(t, &plain_stat) : "";
	int faults = 0, injected = 0, shared = 0;
	VEC(const char *) points = { 0 };
	struct trial trials[AT_ONCE];

	for (int slot = 0; slot < AT_ONCE; slot++)
		make_cgroup(t, "slot%d", slot);
	for (char **line = split(t, rehearse(t, scenario), '\n'); *line; line++) {
		const char *point = text_after(*line, "call ");

		if (point && is_worth_failing(t, scenario, point) &&
		    (!strstr(of_stat, text(t, "%s\n", *line)) || ++shared % SHARED_STRIDE == 0))
			vec_push(&points, point);
	}
	keep(t, points.at);

	for (size_t i = 0; i < points.len + AT_ONCE; i++) {
		struct trial *trial = &trials[i % AT_ONCE];

		if (i >= AT_ONCE)
			injected +=
				!!strstr(trial_finish(t, scenario, trial, &faults), "\nfailed ");
		if (i < points.len)
			*trial = trial_start(t, scenario, points.at[i], i % AT_ONCE);
	}
	print_message("%d of %zu calls were made to fail\n", injected, points.len);
	assert_true(injected > (int)points.len / 2);
	assert_int_equal(faults, 0);
}

LIVE_TEST(stat_of_a_command)
{
	fail_each_call(t, &plain_stat);
}

LIVE_TEST(stat_of_a_cgroup_that_is_there_already)
{
	fail_each_call(t,
		       &(struct scenario){ .command = STAT " -G $SLOT -- cgload faults $SLOT 1000",
					   .only = "/cgperf-live",
					   .is_right = has_the_faults });
}

LIVE_TEST(stat_through_the_helper)
{
	fail_each_call(
		t, &(struct scenario){ .command = STAT " --read-via helper -- cgload faults - 1000",
				       .only = "bpf 2 ", /* BPF_MAP_UPDATE_ELEM */
				       .is_right = has_the_faults });
}

#define SERVING "serving http://127.0.0.1:"

static char *scrape(struct live *t, int port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char *page = NULL;

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 20 },
		   sizeof(struct timeval));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	    dprintf(fd, "GET /metrics HTTP/1.0\r\n\r\n") > 0)
		page = file_read_fd(fd, SIZE_MAX, NULL);
	close(fd);
	return page ? keep(t, page) : "";
}

/* The failing call may be one that the first scrape needs. The page counts as serve's output. */
static void scrape_and_stop(struct live *t, struct run *run)
{
	const char *page = "";

	if (!says_before_end(run, &run->err, SERVING))
		return;
	for (int tries = 0; tries < 2 && !strstr(page, "cgperf_events_total"); tries++)
		page = scrape(t, atoi(strstr(run->err, SERVING) + strlen(SERVING)));
	dprintf(run->out_fd, "%s", page);
	if (run->pid)
		kill(run->pid, SIGTERM);
}

static bool has_series(struct run *run)
{
	return strstr(run->out, "\ncgperf_events_total{");
}

LIVE_TEST(serve)
{
	fail_each_call(t, &(struct scenario){ .command = "cgperf serve -e cs --listen 127.0.0.1:0 "
							 "--socket /tmp/$NAME.sock",
					      .beyond_stat = true,
					      .drive = scrape_and_stop,
					      .is_right = has_series });
}

static bool has_samples(struct run *run)
{
	return json_integer_value(
		       json_object_get(json_array_get(rows_of(run, run->out), 0), "samples")) > 0;
}

LIVE_TEST(profile)
{
	fail_each_call(
		t, &(struct scenario){ .command = "cgperf profile -F 2000 --format json -o - -- "
						  "cgload spin - 10",
				       .beyond_stat = true,
				       .is_right = has_samples });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(stat_of_a_command),
		live_test(stat_of_a_cgroup_that_is_there_already),
		live_test(stat_through_the_helper),
		live_test(serve),
		live_test(profile),
	};

	return live_main(tests);
}
