/* One short scene of blocked time, for each kernel. `make test-lost-time` has the rest. */
#include "live/blocked.h"

/* A busy host stalls a guest for tens of milliseconds, which must be small beside this. */
enum { SCENE_MS = 3000 };

LIVE_TEST(replies_and_locks_name_whom_they_wait_for)
{
	const char *tcp = address_of(t, serve_in(t, "tcp", "", "127.0.0.1:0", SCENE_MS * 1000));
	const char *local = address_of(t, serve_in(t, "unix", "", "@server", SCENE_MS * 1000));
	struct run *runs[] = { client_in(t, "reads", "", tcp, "read 1 100"),
			       client_in(t, "loop", "", local, "reader 1 100"), NULL };
	struct run *blame = blame_start(t, "--for all");
	int64_t slept[ARRAY_SIZE(runs)];
	json_t *rows;

	runs[2] = start(t, "cglock flock /tmp/lock %s %s %d", make_cgroup(t, "holder"),
			make_cgroup(t, "waiter"), SCENE_MS);
	await_text(runs[2], &runs[2]->out, "waiting");
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		release(runs[i]);
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		slept[i] = slept_by(runs[i]);
	rows = stat_stop(blame);
	assert_blocked(t, rows, "reads", "reply", "tcp", slept[0]);
	assert_blocked(t, rows, "loop", "reply", "unix", slept[1]);
	assert_blocked(t, rows, "waiter", "lock", "holder", slept[2]);
	assert_idle(t, rows, "tcp", slept[0]);
	assert_idle(t, rows, "unix", slept[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = { live_test(replies_and_locks_name_whom_they_wait_for) };

	return live_main(tests);
}
