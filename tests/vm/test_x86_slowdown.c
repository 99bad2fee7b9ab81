/* What a neighbour on the core costs, where the model slows a thread by a known amount. */
#include <signal.h>
#include <unistd.h>

#include "live/scene.h"
#include "vm/x86.h"

#define SLOWDOWN 0.3
#define POINTS_5 0.05

enum { CHANGING_MIX = 0 };

static json_t *cause_of(struct live *t, const json_t *rows, const char *victim, const char *name)
{
	json_t *cause;
	size_t i;

	json_array_foreach(json_object_get(row_in(t, rows, victim), "causes"), i, cause)
		if (!strcmp(row_text(cause, "cgroup"), text(t, "%s/%s", t->tree, name)))
			return cause;
	fail_msg("%s was not beside %s", victim, name);
	return NULL;
}

static double part_of(const json_t *cause, const char *figure, const char *part)
{
	json_t *value = json_object_get(json_object_get(cause, figure), part);

	if (!json_is_number(value))
		fail_msg("no %s in %s", figure, json_dumps(cause, 0));
	return json_number_value(value);
}

static void assert_slowdown(const json_t *cause, double wanted)
{
	double low = part_of(cause, "slowdown", "low"), high = part_of(cause, "slowdown", "high");

	print_message("%s: %.1f to %.1f%%\n", row_text(cause, "cgroup"), 100 * low, 100 * high);
	assert_near(part_of(cause, "slowdown", "value"), wanted, POINTS_5);
	assert_true(low <= high && high - low < 2 * POINTS_5);
}

static void assert_noisy_and_quiet(struct live *t, const json_t *rows)
{
	json_t *noisy = cause_of(t, rows, "victim", "noisy");
	double alone = (double)number(noisy, "wait") * CYCLES_PER_NS * mixes[MIX_COMPUTE].ipc;

	assert_slowdown(noisy, SLOWDOWN);
	assert_near(part_of(noisy, "lost_instructions", "value") / alone, SLOWDOWN, POINTS_5);
	assert_slowdown(cause_of(t, rows, "victim", "quiet"), 0);
}

static struct run *ask_history(struct live *t, const char *options)
{
	return run_ok(t, "cgperf blame --for sibling --from /tmp/socket --last 1m %s", options);
}

LIVE_TEST(the_neighbour_that_slows_it_is_named_live_and_in_history)
{
	struct run *serve, *blame, *query;

	run_ok(t, "ip link set lo up");
	serve = start(t, "cgperf serve --listen 127.0.0.1:9579 --socket /tmp/socket");
	await_text(serve, &serve->err, "serving");
	blame = blame_start(t, "--for sibling");
	make_cgroups(t, "victim noisy quiet");
	run_ok(t, "cgpmu slow %d %d", (int)(100 * SLOWDOWN), MIX_MEMORY);
	run_ok(t, "cgpmu beside 6000 $DIR/victim %d 0 $DIR/noisy %d 70 $DIR/quiet %d 50",
	       MIX_COMPUTE, MIX_MEMORY, MIX_COMPUTE);
	run_ok(t, "cgpmu slow 0 0");
	assert_noisy_and_quiet(t, stat_stop(blame));
	sleep(1); /* until the next collection */
	query = ask_history(t, "--format json -G \"$TREE/*\"");
	assert_noisy_and_quiet(t, rows_of(query, query->out));
	query = ask_history(t, "$TREE/victim");
	print_message("%s", query->out);
	assert_says(query, out, text(t, "slower beside %s/noisy.", t->tree));
	assert_says(ask_history(t, "--culprits --format csv $TREE/noisy"), out,
		    ",lost_instructions_margin\n");
	kill(serve->pid, SIGTERM);
	finish(serve, 0);
}

/* The neighbour is at work for longer in the victim's slow phases, so the two do correlate. */
LIVE_TEST(a_victim_with_phases_of_its_own_blames_nobody)
{
	struct run *blame = blame_start(t, "--for sibling");
	json_t *cause;

	make_cgroups(t, "victim other");
	run_ok(t, "cgpmu beside 10000 $DIR/victim %d 0 $DIR/other %d 24", CHANGING_MIX,
	       MIX_COMPUTE);
	cause = cause_of(t, stat_stop(blame), "victim", "other");
	assert_slowdown(cause, 0);
	assert_true(part_of(cause, "slowdown", "low") < 0.02);
}

LIVE_TEST(a_sibling_that_is_never_idle_gives_no_figure)
{
	struct run *blame = blame_start(t, "--for sibling");
	json_t *cause;

	make_cgroups(t, "victim other");
	run_ok(t, "cgpmu beside 1000 $DIR/victim %d 0 $DIR/other %d 0", MIX_COMPUTE, MIX_MEMORY);
	cause = cause_of(t, stat_stop(blame), "victim", "other");
	assert_true(number(cause, "wait") > 900e6);
	assert_true(json_is_null(json_object_get(cause, "slowdown")));
	assert_true(json_is_null(json_object_get(cause, "lost_instructions")));
}

LIVE_TEST(doctor_compares_the_estimate_with_a_pinned_pair)
{
	json_t *verify, *each, *found = NULL;
	struct run *doctor;
	size_t i;

	run_ok(t, "cgpmu slow %d %d", (int)(100 * SLOWDOWN), MIX_OTHER);
	doctor = finish(start(t, "cgperf doctor --verify --format json"), ANY_STATUS);
	run_ok(t, "cgpmu slow 0 0");
	verify = json_object_get(json_array_get(rows_of(doctor, doctor->out), 0), "verify");
	json_array_foreach(json_object_get(verify, "comparisons"), i, each)
		found = strcmp(row_text(each, "test"), "sibling") ? found : each;
	assert_non_null(found);
	print_message("%s\n", (char *)keep(t, json_dumps(found, 0)));
	assert_status(found, "ok");
	assert_near(number_of(json_object_get(found, "kernel")), 100 * SLOWDOWN, 100 * POINTS_5);
}

int main(void)
{
	const struct model_test tests[] = {
		{ "skx", live_test(the_neighbour_that_slows_it_is_named_live_and_in_history) },
		{ "skx", live_test(a_victim_with_phases_of_its_own_blames_nobody) },
		{ "skx", live_test(a_sibling_that_is_never_idle_gives_no_figure) },
		{ "skx", live_test(doctor_compares_the_estimate_with_a_pinned_pair) },
	};

	return run_model_tests(tests, ARRAY_SIZE(tests));
}
