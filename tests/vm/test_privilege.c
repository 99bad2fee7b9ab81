/* With just enough privilege it counts, and with less it names the cure. Runs last in a guest. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "vm/guest.h"

enum { NOBODY = 65534, PAGES = 500 };

#define BOTH (1ULL << CAP_BPF | 1ULL << CAP_PERFMON)
#define STAT "cgperf stat --duration 10ms"

struct user {
	uint64_t capabilities;
	rlim_t memlock; /* the hard limit; the soft one is the kernel's default of old */
};

static void become(void *context)
{
	const struct user *user = context;
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	uint32_t low = user->capabilities, high = user->capabilities >> 32;
	struct __user_cap_data_struct sets[] = { { low, low, low }, { high, high, high } };

	if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 64 << 10, user->memlock ?: 1 << 30 }) ||
	    prctl(PR_SET_KEEPCAPS, 1) || setgid(NOBODY) || setuid(NOBODY) ||
	    syscall(SYS_capset, &header, sets))
		_exit(126);
	for (int cap = 0; cap <= CAP_LAST_CAP; cap++)
		if (user->capabilities >> cap & 1)
			prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, cap, 0, 0);
}

static struct run *start_as(struct live *t, struct user user, const char *command)
{
	return start_with(t, become, &user, command);
}

static void set_paranoid(struct live *t, const char *level)
{
	write_file(t, level, "/proc/sys/kernel/perf_event_paranoid");
}

static void assert_refused(struct run *run, const char *cure)
{
	int lines = 0;

	finish(run, 1);
	assert_says(run, err, cure);
	for (const char *at = run->err; (at = strchr(at, '\n')); at++)
		lines++;
	if (lines > 3 || *run->out)
		fail_run(run, "more than three lines");
}

LIVE_TEST(the_two_capabilities_are_enough)
{
	struct run *stat;

	set_paranoid(t, "2");
	stat = start_as(t, (struct user){ .capabilities = BOTH }, "cgperf stat -v --format json");
	await_text(stat, &stat->err, "cgperf: counting");
	run_ok(t, "cgload faults %s %d", make_cgroup(t, "a"), PAGES);
	assert_faults(value_of(row_in(t, stat_stop(stat), "a"), "page-faults"), PAGES, 1);
}

LIVE_TEST(they_are_enough_for_every_program)
{
	static const char *const commands[] = {
		(STAT " --read-via helper"),
		"cgperf profile -a --duration 10ms",
		"cgperf profile -a --duration 10ms --call-graph dwarf",
		"cgperf profile -a --duration 10ms --off-cpu",
		"cgperf doctor",
	};

	set_paranoid(t, "2");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		finish(start_as(t, (struct user){ .capabilities = BOTH }, commands[i]), 0);
}

LIVE_TEST(less_is_refused)
{
	static const uint64_t too_few[] = { 0, 1ULL << CAP_BPF, 1ULL << CAP_PERFMON };

	for (size_t i = 0; i < ARRAY_SIZE(too_few); i++)
		assert_refused(start_as(t, (struct user){ .capabilities = too_few[i] }, STAT),
			       "CAP_BPF and CAP_PERFMON");
	assert_refused(start(t, "unshare -r " STAT), "user namespace");
}

LIVE_TEST(debians_paranoid_level_is_named)
{
	set_paranoid(t, "3");
	assert_refused(start_as(t, (struct user){ .capabilities = BOTH }, STAT),
		       "kernel.perf_event_paranoid=2");
}

LIVE_TEST(locked_memory_is_blamed_only_where_it_counts)
{
	struct run *stat;

	set_paranoid(t, "2");
	stat = start_as(t, (struct user){ BOTH, .memlock = 64 << 10 }, STAT);
	if (text_after(keep(t, file_read("/proc/sys/kernel/osrelease")), "5.10."))
		assert_refused(stat, "ulimit -l");
	else
		finish(stat, 0);
}

LIVE_TEST(the_descriptor_limit_is_raised_or_named)
{
	run_ok(t, "sh -c 'ulimit -Sn 12; exec " STAT "'");
	assert_refused(start_as(t, (struct user){ .capabilities = 1ULL << CAP_SYS_ADMIN },
				"sh -c 'ulimit -n 12; exec " STAT "'"),
		       "ulimit -n");
}

LIVE_TEST(doctor_is_of_use_without_privilege)
{
	struct run *doctor =
		finish(start_as(t, (struct user){ 0 }, "cgperf doctor --format json"), 1);

	assert_check(doctor, "btf", "ok", "present");
	assert_check(doctor, "cgroups", "ok", getenv("GUEST_CGROUPS"));
	assert_check(doctor, "privileges", "fail", "none");
	assert_non_null(strstr(row_text(check_of(doctor, "privileges"), "fix"), "setcap"));
	assert_status(check_of(doctor, "read-path"), "unknown");
}

static void hide_btf(void *context)
{
	(void)context;
	if (unshare(CLONE_NEWNS) || mount("tmpfs", "/sys/kernel/btf", "tmpfs", 0, NULL))
		_exit(126);
}

LIVE_TEST(missing_btf_is_named)
{
	assert_refused(start_with(t, hide_btf, NULL, STAT), "CONFIG_DEBUG_INFO_BTF");
	assert_check(finish(start_with(t, hide_btf, NULL, "cgperf doctor --format json"), 1), "btf",
		     "fail", "none");
}

/* There is no way back from this. */
LIVE_TEST(lockdown_stops_it_only_for_confidentiality)
{
	write_file(t, "integrity", "/sys/kernel/security/lockdown");
	run_ok(t, STAT);
	write_file(t, "confidentiality", "/sys/kernel/security/lockdown");
	assert_refused(start(t, STAT), "lockdown=integrity");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(the_two_capabilities_are_enough),
		live_test(they_are_enough_for_every_program),
		live_test(less_is_refused),
		live_test(debians_paranoid_level_is_named),
		live_test(locked_memory_is_blamed_only_where_it_counts),
		live_test(the_descriptor_limit_is_raised_or_named),
		live_test(doctor_is_of_use_without_privilege),
		live_test(missing_btf_is_named),
		live_test(lockdown_stops_it_only_for_confidentiality),
	};

	return guest_main(tests);
}
