/* The base library: CPU lists, what people type, and untrusted bytes. */
#include <errno.h>
#include <locale.h>

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/escape.h"
#include "base/hash.h"
#include "base/mem.h"
#include "base/text.h"
#include "unit/unit.h"

#define BAD "\xef\xbf\xbd"

static void assert_made(char *text, const char *expected)
{
	assert_string_equal(text, expected);
	free(text);
}

TEST(cpu_lists_survive_a_round_trip)
{
	static const char *const cases[][2] = {
		{ "0-1,3", "0-1,3" },
		{ " 5 , 1 - 3,4\r\n", "1-5" },
		{ "63-64,8191", "63-64,8191" },
		{ "", "" },
		{ "2,", "2" },
	};
	struct cpuset set;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(cpuset_parse(&set, cases[i][0]), 0);
		assert_made(cpuset_format(&set), cases[i][1]);
	}
}

TEST(bad_cpu_lists_are_refused)
{
	static const char *const cases[] = {
		"3-1", "8192", "-1", "1-", "a", "1 2", "0-99999999999"
	};
	struct cpuset set;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(cpuset_parse(&set, cases[i]), -EINVAL);
}

TEST(durations_take_units_in_any_case)
{
	static const struct {
		const char *text;
		uint64_t ms;
	} cases[] = { { "5s", 5000 },	    { " 1.5 S ", 1500 },
		      { "250MS", 250 },	    { "5m", 300000 },
		      { "2min", 120000 },   { "1h", 3600000 },
		      { "7", 7 },	    { ".5s", 500 },
		      { "1h30m", 5400000 }, { "1H 30 mins", 5400000 },
		      { "7d", 604800000 },  { "1d1m1.5s", 86461500 },
		      { "0h5ms", 5 } };
	static const char *const bad[] = { "",	    "s",     "-1s",  "5 parsecs", "1,5s",
					   "nan",   "1e30s", "1h30", "30m1h",	  "1m1m",
					   "1h-5m", "1 2s",  "1hm" };
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse_duration(cases[i].text, NS_PER_MS, &ns), 0);
		assert_int_equal(ns, cases[i].ms * NS_PER_MS);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_not_equal(parse_duration(bad[i], NS_PER_MS, &ns), 0);
}

TEST(the_nearest_name_forgives_case_and_swapped_letters)
{
	struct nearest nearest = { .typed = "CYLCES" };

	nearest_offer(&nearest, "cylinders");
	nearest_offer(&nearest, "cycles");
	nearest_offer(&nearest, "cs");
	assert_string_equal(nearest.best, "cycles");
	assert_int_equal(nearest.distance, 1);
}

TEST(only_a_near_miss_is_offered)
{
	static const char *const cases[][2] = { { "fromat", "did you mean '--format'?" },
						{ "freq", "did you mean '--frequency'?" },
						{ "frobnicate", "no" },
						{ "foo", "no" },
						{ "f", "no" },
						{ "", "no" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct nearest nearest = { .typed = cases[i][0] };

		nearest_offer(&nearest, "from");
		nearest_offer(&nearest, "format");
		nearest_offer(&nearest, "frequency");
		assert_string_equal(nearest_hint(&nearest, "--", "no").text, cases[i][1]);
	}
}

TEST(nothing_that_a_terminal_obeys_gets_through)
{
	assert_made(escape_terminal("a\033[2J\t\n\x7f"), "a\\x1b[2J\\x09\\x0a\\x7f");
	assert_made(escape_terminal("\xc2\x9b"), "\\xc2\\x9b");
	/* NOLINTNEXTLINE(misc-misleading-bidirectional): it is what is being escaped */
	assert_made(escape_terminal("\xe2\x80\xae"), "\\xe2\\x80\\xae");
	assert_made(escape_terminal("a\\x2db 日本"), "a\\x2db 日本");
}

TEST(broken_utf8_is_spelled_out_and_names_stay_distinct)
{
	assert_made(escape_utf8("é\xff"), "é" BAD "ff");
	assert_made(escape_utf8("\xc0\xaf"), BAD "c0" BAD "af");
	assert_made(escape_utf8("\xed\xa0\x80"), BAD "ed" BAD "a0" BAD "80");
	assert_made(escape_utf8("\xe6\x97"), BAD "e6" BAD "97");
	assert_made(escape_utf8(BAD "ff"), BAD "ef" BAD "bf" BAD "bdff");
	assert_made(escape_controls("a\tb\033"), "a\tb" BAD "1b");
}

TEST(text_is_fitted_by_columns)
{
	assert_int_equal(text_width("a日本"), 5);
	assert_made(text_fit("abcdefghij", 10), "abcdefghij");
	assert_made(text_fit("abcdefghij", 7), "abc..ij");
	for (size_t columns = 0; columns < 12; columns++) {
		char *text = text_fit("日本語のなまえ", columns);

		assert_in_range(text_width(text), columns ? columns - 1 : 0, columns);
		free(text);
	}
}

TEST(a_table_of_evenly_spaced_numbers_keeps_growing)
{
	enum { ITEMS = 4096 };
	struct item {
		uint64_t key;
		UT_hash_handle hh;
	} *items = xcalloc(ITEMS, sizeof(*items)), *table = NULL;

	for (uint64_t step = 1; step <= 1024; step += step < 64 ? 1 : 16) {
		for (struct item *item = items; item < items + ITEMS; item++) {
			item->key = (item - items) * step;
			HASH_ADD_BYHASHVALUE(hh, table, key, sizeof(item->key),
					     hash_number(item->key), item);
		}
		assert_false(items->hh.tbl->noexpand);
		HASH_CLEAR(hh, table);
	}
	free(items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_of_evenly_spaced_numbers_keeps_growing),
		cmocka_unit_test(cpu_lists_survive_a_round_trip),
		cmocka_unit_test(bad_cpu_lists_are_refused),
		cmocka_unit_test(durations_take_units_in_any_case),
		cmocka_unit_test(the_nearest_name_forgives_case_and_swapped_letters),
		cmocka_unit_test(only_a_near_miss_is_offered),
		cmocka_unit_test(nothing_that_a_terminal_obeys_gets_through),
		cmocka_unit_test(broken_utf8_is_spelled_out_and_names_stay_distinct),
		cmocka_unit_test(text_is_fitted_by_columns),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
