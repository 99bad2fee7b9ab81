/* That sampling loads and finds the right functions on each kernel and architecture. */
#include "vm/guest.h"

static json_t *profile(struct live *t, const char *options)
{
	struct run *run = run_ok(
		t, "cgperf profile -F 499 %s --format json -o - -- hotspots split 0.4", options);

	return rows_of(run, run->out);
}

/* Of the cgroup's samples; kind is "self" or "children". */
static double share(const json_t *rows, const char *symbol, const char *kind)
{
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		if (strcmp(row_text(row, "symbol"), symbol) == 0)
			return json_number_value(json_object_get(row, kind)) /
			       json_number_value(json_object_get(row, "samples"));
	return 0;
}

LIVE_TEST(samples_land_in_the_busy_function)
{
	assert_near(share(profile(t, ""), "heavy", "self"), 0.3, 0.15);
}

LIVE_TEST(copied_stacks_unwind_to_main)
{
	assert_near(share(profile(t, "--call-graph dwarf"), "main", "children"), 1, 0.2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		live_test(samples_land_in_the_busy_function),
		live_test(copied_stacks_unwind_to_main),
	};

	return guest_main(tests);
}
