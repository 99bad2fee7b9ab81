#include "base/clock.h"
#include "serve/lean.h"
#include "unit/unit.h"

enum { SPAN_SECONDS = 15, NOTABLE_MS = 150, KEPT_SPANS = 60 };

static void lose(struct wait_totals *totals, enum reason reason, uint64_t ns)
{
	struct row_cause cause = { .reason = reason,
				   .whose = WHOSE_ANOTHER,
				   .name = "/hog",
				   .title = "hog",
				   .wait = ns,
				   .by_length = { [FIRST_LONG_WAIT_CLASS] = ns } };

	wait_totals_add(totals, &(struct row_waits){ .causes = &cause, .len = 1 }, SPAN_SECONDS);
	lean_trim(totals, SPAN_SECONDS);
}

TEST(small_losses_never_add_up_to_a_series)
{
	struct wait_totals totals = { 0 };

	for (int span = 0; span < 1000; span++) {
		lose(&totals, REASON_CPU_RAN, (NOTABLE_MS - 1) * NS_PER_MS);
		lose(&totals, REASON_DISK_DEVICE, (NOTABLE_MS - 1) * NS_PER_MS);
	}
	assert_memory_equal(&totals, &(struct wait_totals){ .lean = totals.lean }, sizeof(totals));
	wait_totals_free(&totals);
}

TEST(a_notable_loss_is_whole_and_stays_for_a_quarter_of_an_hour)
{
	struct wait_totals totals = { 0 };

	lose(&totals, REASON_OOM_LIMIT, 1);
	lose(&totals, REASON_CPU_RAN, NOTABLE_MS * NS_PER_MS);
	for (int span = 1; span < KEPT_SPANS; span++)
		lose(&totals, REASON_CPU_RAN, 1);
	assert_int_equal(totals.cpu.by_reason[REASON_CPU_RAN],
			 NOTABLE_MS * NS_PER_MS + KEPT_SPANS - 1);
	assert_non_null(totals.culprits[true][0]);

	lose(&totals, REASON_CPU_RAN, 1);
	assert_memory_equal(
		&totals,
		(&(struct wait_totals){ .others[REASON_OOM_LIMIT] = 1, .lean = totals.lean }),
		sizeof(totals));
	wait_totals_free(&totals);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(small_losses_never_add_up_to_a_series),
		cmocka_unit_test(a_notable_loss_is_whole_and_stays_for_a_quarter_of_an_hour),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
