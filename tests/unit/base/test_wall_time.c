/* Times and sizes as people type them. */
#include <errno.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/wall_time.h"
#include "unit/unit.h"

/* 2026-03-30 09:00 in Berlin, the day after its clocks went forward. */
#define NOW (UINT64_C(1774854000) * NS_PER_SEC)

static int use_berlin(void **state)
{
	(void)state;
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	return 0;
}

TEST(every_form_gives_its_time)
{
	static const char *const cases[][2] = {
		{ "now", "2026-03-30T07:00:00.000Z" },
		{ "03:10", "2026-03-30T01:10:00.000Z" },
		{ " 3:10:05.25\r\n", "2026-03-30T01:10:05.250Z" },
		{ "23:00", "2026-03-29T21:00:00.000Z" },
		{ "03:10 utc", "2026-03-30T03:10:00.000Z" },
		{ "08:00Z", "2026-03-29T08:00:00.000Z" },
		{ "today", "2026-03-29T22:00:00.000Z" },
		{ "Today 23:00", "2026-03-30T21:00:00.000Z" },
		{ "yesterday 01:10", "2026-03-29T00:10:00.000Z" },
		{ "yesterday 03:10", "2026-03-29T01:10:00.000Z" },
		{ "2026-03-01", "2026-02-28T23:00:00.000Z" },
		{ "2026-03-01 03:10", "2026-03-01T02:10:00.000Z" },
		{ "2026-03-01t03:10:05z", "2026-03-01T03:10:05.000Z" },
		{ "2026-03-01T03:10:05.5+05:30", "2026-02-28T21:40:05.500Z" },
		{ "2026-03-01 03:10 -0800", "2026-03-01T11:10:00.000Z" },
		{ "@1772334605.125", "2026-03-01T03:10:05.125Z" },
		{ "2h ago", "2026-03-30T05:00:00.000Z" },
		{ "90 Minutes AGO", "2026-03-30T05:30:00.000Z" },
		{ "1 week ago", "2026-03-23T07:00:00.000Z" },
		{ "-5m", "2026-03-30T06:55:00.000Z" },
		{ "5m", "2026-03-30T06:55:00.000Z" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t ns;

		if (parse_wall_time(cases[i][0], NOW, NOW, &ns))
			fail_msg("refused '%s'", cases[i][0]);
		assert_string_equal(time_rfc3339(ns).text, cases[i][1]);
	}
}

/* 2026-10-25 02:00 in Berlin, for the first of two times. */
#define AUTUMN (UINT64_C(1792886400) * NS_PER_SEC)

TEST(a_time_that_comes_twice_is_the_most_recent)
{
	for (uint64_t minutes = 25; minutes < 300; minutes += 10) {
		uint64_t now = AUTUMN + minutes * NS_PER_MINUTE, ns;

		assert_int_equal(parse_wall_time("02:25", now, now, &ns), 0);
		assert_int_equal(ns, AUTUMN + (minutes < 85 ? 25 : 85) * NS_PER_MINUTE);
	}
	assert_string_equal(time_local_range(AUTUMN, AUTUMN + NS_PER_HOUR).text,
			    "2026-10-25 02:00:00 CEST to 02:00:00 CET");
}

TEST(steps_follow_the_local_clock_through_its_changes)
{
	assert_int_equal(time_next_step(NOW + 1, 10 * NS_PER_MINUTE), NOW + 10 * NS_PER_MINUTE);
	assert_int_equal(time_next_step(NOW, NS_PER_DAY), NOW + 15 * NS_PER_HOUR);
	assert_int_equal(time_next_step(NOW - 32 * NS_PER_HOUR, NS_PER_DAY), NOW - 9 * NS_PER_HOUR);
	assert_int_equal(time_next_step(AUTUMN, NS_PER_HOUR), AUTUMN + NS_PER_HOUR);
	assert_int_equal(time_next_step(AUTUMN, NS_PER_DAY), AUTUMN + 23 * NS_PER_HOUR);
}

TEST(only_a_bare_time_of_day_follows_the_latest_time)
{
	uint64_t ns;

	assert_int_equal(parse_wall_time("03:10", NOW, NOW - 7 * NS_PER_DAY, &ns), 0);
	assert_string_equal(time_local(ns).text, "2026-03-23 03:10:00");
	assert_int_equal(parse_wall_time("today 03:10", NOW, NOW - 7 * NS_PER_DAY, &ns), 0);
	assert_string_equal(time_local(ns).text, "2026-03-30 03:10:00");
}

TEST(bad_times_are_refused)
{
	static const char *const malformed[] = { "",	     "310",	 "3:1",		"ago",
						 "@",	     "@1x",	 "03:10 CET",	"03:10+2",
						 "03:10+25", "tomorrow", "2026-03 3:10" };
	static const char *const impossible[] = { "25:00",	"03:61",	 "2026-02-30",
						  "2026-13-01", "1969-01-01",	 "2026-03-29 02:30",
						  "9999-01-01", "@1772334605125" };
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(parse_wall_time(malformed[i], NOW, NOW, &ns), -EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(impossible); i++)
		assert_int_equal(parse_wall_time(impossible[i], NOW, NOW, &ns), -ERANGE);
}

TEST(ranges_and_lengths_are_short)
{
	assert_string_equal(time_local_range(NOW - NS_PER_HOUR, NOW).text,
			    "2026-03-30 08:00:00 to 09:00:00 CEST");
	assert_string_equal(time_local_range(NOW - NS_PER_DAY, NOW).text,
			    "2026-03-29 09:00:00 to 2026-03-30 09:00:00 CEST");
	assert_string_equal(time_length(2500 * NS_PER_MS).text, "2.5 s");
	assert_string_equal(time_length(12 * NS_PER_MINUTE).text, "12 min");
	assert_string_equal(time_length(7 * NS_PER_DAY).text, "7 days");
}

TEST(a_share_needs_its_sign)
{
	static const char *const bad[] = { "", "%", "0.5", "-1%", "1%x", "nan%" };
	double share;

	assert_true(parse_percent(" .5 %\r\n", &share) == 0 && share == 0.005);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_percent(bad[i], &share), -EINVAL);
}

TEST(sizes_count_in_powers_of_1024)
{
	static const char *const bad[] = { "", "G", "-1G", "1X", "1GG", "1iB", "nan" };
	uint64_t bytes;

	assert_true(parse_size("1G", &bytes) == 0 && bytes == 1 << 30);
	assert_true(parse_size(" 1.5 gib ", &bytes) == 0 && bytes == 3 << 29);
	assert_true(parse_size("500MB", &bytes) == 0 && bytes == 500 << 20);
	assert_true(parse_size("64Ki", &bytes) == 0 && bytes == 64 << 10);
	assert_true(parse_size("4096", &bytes) == 0 && bytes == 4096);
	assert_int_equal(parse_size("1e9T", &bytes), -ERANGE);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_size(bad[i], &bytes), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_gives_its_time),
		cmocka_unit_test(only_a_bare_time_of_day_follows_the_latest_time),
		cmocka_unit_test(a_time_that_comes_twice_is_the_most_recent),
		cmocka_unit_test(steps_follow_the_local_clock_through_its_changes),
		cmocka_unit_test(bad_times_are_refused),
		cmocka_unit_test(ranges_and_lengths_are_short),
		cmocka_unit_test(a_share_needs_its_sign),
		cmocka_unit_test(sizes_count_in_powers_of_1024),
	};

	return cmocka_run_group_tests(tests, use_berlin, NULL);
}
