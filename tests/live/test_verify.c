/* `cgperf doctor --verify` on this machine: with a PMU, this tests the real hardware. */
#include <glob.h>
#include <signal.h>
#include <unistd.h>

#include "live/rows.h"

static size_t scratch_cgroups(struct live *t, pid_t pid)
{
	glob_t found = { 0 };
	size_t count;

	glob(text(t, "%s/cgperf-verify-%d/*/cgroup.procs", t->mount, pid), 0, NULL, &found);
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

LIVE_TEST(cgperf_agrees_with_the_kernels_own_events)
{
	struct run *doctor = run_ok(t, "cgperf doctor --verify --format json");
	json_t *verify = json_object_get(json_array_get(rows_of(doctor, doctor->out), 0), "verify");
	size_t i, software = 0;
	json_t *each;

	assert_true(json_is_true(json_object_get(verify, "agrees")));
	json_array_foreach(json_object_get(verify, "comparisons"), i, each)
		software += strcmp(row_text(each, "test"), "software") == 0 &&
			    strcmp(row_text(each, "status"), "ok") == 0;
	assert_int_equal(software, 6);
}

LIVE_TEST(an_interrupted_run_leaves_no_cgroup)
{
	struct run *doctor = start(t, "cgperf doctor --verify");
	pid_t pid = doctor->pid;

	for (int waited = 0; !scratch_cgroups(t, pid); waited++) {
		assert_true(waited < 30000);
		usleep(1000);
	}
	kill(-pid, SIGTERM);
	finish(doctor, 128 + SIGTERM);
	assert_int_not_equal(access(text(t, "%s/cgperf-verify-%d", t->mount, pid), F_OK), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(cgperf_agrees_with_the_kernels_own_events),
		live_test(an_interrupted_run_leaves_no_cgroup),
	};

	return live_main(tests);
}
