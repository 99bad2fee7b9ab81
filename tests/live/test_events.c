/* Each kind of event gives its known answer, or says that it cannot be counted. */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "live/rows.h"

static void check_many(struct live *t, int count, const char *read_via)
{
	struct run *stat =
		stat_start(t, "-G $TREE --read-via %s -e %s", read_via, numbered_events(t, count));
	json_t *row;

	run_ok(t, "cgload faults $DIR 1000");
	row = row_in(t, stat_stop(stat), "");
	assert_int_equal(json_object_size(json_object_get(row, "events")), count);
	assert_row_faults(row, "e0", 1000, 1);
	for (int i = 0; i < count; i++)
		assert_int_equal(value_of(row, text(t, "e%d", i)),
				 i % 3 == 2 ? 0 : value_of(row, "e0"));
}

LIVE_TEST(all_of_256_events_are_counted)
{
	check_many(t, 256, "auto");
	check_many(t, slowdown() > 1 ? 33 : 256, "helper");
}

/* One run serves them all, since starting is the slow part under emulation. */
LIVE_TEST(groups_modifiers_tracepoints_and_duration_time)
{
	uint64_t outer = now_ns(), inner;
	struct run *stat =
		stat_start(t, "-G $TREE -e '{page-faults,cpu-clock}' -e duration_time,cs "
			      "-e page-faults:u,page-faults:k," MARK_TRACEPOINT);
	long pages = scaled(10000), naps = scaled(500);
	json_t *row;

	inner = now_ns();
	run_ok(t, "cgload faults $DIR %ld", pages);
	run_ok(t, "cgload naps $DIR %ld", naps);
	run_ok(t, "cgload spin $DIR 50");
	inner = now_ns() - inner;
	row = row_in(t, stat_stop(stat), "");
	outer = now_ns() - outer;

	assert_row_faults(row, "page-faults", pages, 3);
	assert_row_faults(row, "page-faults:u", pages, 3);
	assert_near(value_of(row, "page-faults:u") + value_of(row, "page-faults:k"),
		    value_of(row, "page-faults"), doubt_of(row, "page-faults"));
	assert_count(row, MARK_TRACEPOINT, pages, pages);
	assert_true(value_of(row, "cs") >= naps);
	assert_count(row, "cpu-clock", 49 * NS_PER_MS, inner);
	assert_in_range(value_of(row, "duration_time"), inner, outer);
}

static void check_cpu_term(struct live *t, const char *read_via)
{
	struct run *stat = stat_start(t,
				      "-G $TREE --read-via %s -e cpu-clock,faults "
				      "-e faults/cpu=%d,name=f/,cpu-clock/cpu=%d,name=c/",
				      read_via, last_cpu(), last_cpu());
	int shared = first_cpu() == last_cpu();
	json_t *row;

	run_ok(t, "cgload on %d faults $DIR 1000", first_cpu());
	run_ok(t, "cgload on %d spin $DIR 30", first_cpu());
	run_ok(t, "cgload on %d faults $DIR 300", last_cpu());
	row = row_in(t, stat_stop(stat), "");
	assert_row_faults(row, "faults", 1300, 3);
	assert_row_faults(row, "f", 300 + shared * 1000, 1 + shared * 2);
	assert_count(row, "c", 1,
		     value_of(row, "cpu-clock") + (shared ? 1 : -25) * (int64_t)NS_PER_MS);
}

LIVE_TEST(the_cpu_term_counts_on_that_cpu_alone)
{
	check_cpu_term(t, "auto");
	check_cpu_term(t, "helper");
}

LIVE_TEST(user_and_system_time_add_up_to_the_cpu_time)
{
	struct run *stat = stat_start(t, "-G $TREE -e user_time,system_time,cpu-clock");
	json_t *row;

	run_ok(t, "cgload spin $DIR 200");
	row = row_in(t, stat_stop(stat), "");
	if (t->v1)
		assert_true(json_is_null(json_object_get(event_of(row, "user_time"), "value")));
	else
		assert_in_range(
			value_of(row, "user_time") + value_of(row, "system_time"), 195 * NS_PER_MS,
			value_of(row, "cpu-clock") + doubt_of(row, "cpu-clock") + 10 * NS_PER_MS);
}

static bool has_cycles(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_HARDWARE };
	int fd = syscall(SYS_perf_event_open, &attr, -1, first_cpu(), -1, 0);

	return fd >= 0 && close(fd) == 0;
}

static void assert_unsupported(const json_t *row, const char *event)
{
	assert_string_equal(row_text(event_of(row, event), "status"), "not-supported");
	assert_true(json_is_null(json_object_get(event_of(row, event), "value")));
}

LIVE_TEST(an_unsupported_event_is_marked_and_the_rest_go_on)
{
	struct run *stat =
		stat_start(t, "-G $TREE -e software/config=9999,name=absent/,cycles,page-faults");
	json_t *row;

	run_ok(t, "cgload faults $DIR 1000");
	row = row_in(t, stat_stop(stat), "");
	assert_unsupported(row, "absent");
	if (has_cycles())
		assert_true(json_number_value(json_object_get(event_of(row, "cycles"), "value")) >
			    0);
	else
		assert_unsupported(row, "cycles");
	assert_row_faults(row, "page-faults", 1000, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(all_of_256_events_are_counted),
		live_test(groups_modifiers_tracepoints_and_duration_time),
		live_test(the_cpu_term_counts_on_that_cpu_alone),
		live_test(user_and_system_time_add_up_to_the_cpu_time),
		live_test(an_unsupported_event_is_marked_and_the_rest_go_on),
	};

	return live_main(tests);
}
