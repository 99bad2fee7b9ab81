/* The tables and heads of records. */
#include "history/store.h"
#include "history/table.h"
#include "unit/unit.h"

TEST(a_table_keeps_numbers_of_every_length)
{
	enum { ROWS = 200, WIDTH = 10 };
	static uint64_t numbers[ROWS][WIDTH];
	const uint64_t *rows[ROWS];
	struct table_coder coder = { 0 };
	struct bytes packed = { 0 };
	struct table table;

	for (uint64_t row = 0; row < ROWS; row++) {
		uint64_t noise = row * UINT64_C(0x9e3779b97f4a7c15) >> row % 64;
		const uint64_t fields[WIDTH] = { noise,
						 noise,
						 row % 3 ? noise + row : 0,
						 0,
						 -row,
						 row < 99 ? row << 40 : noise << 63,
						 row % 3 ? 77 : 0,
						 row % 6 == 1 ? noise % 999 * 1000 : 0,
						 row % 2 << 63,
						 noise };

		rows[row] = memcpy(numbers[row], fields, sizeof(fields));
	}
	table_put(&coder, &packed, &(struct table_rows){ rows, ROWS, WIDTH, 2 });
	assert_true(table_get(&coder, (struct reader){ packed.at, packed.at + packed.len, false },
			      &table));
	for (int row = 0; row < ROWS; row++)
		for (int field = 0; field < WIDTH; field++)
			assert_int_equal(table.fields[field][row], numbers[row][field]);
	table_coder_free(&coder);
	vec_free(&packed);
}

TEST(a_column_of_a_later_release_is_read_past)
{
	struct column column = { "x", "", 1, .merge = (enum merge_rule)77 };
	struct stretch_info info = { .root_id = 1,
				     .interval_ns = 1,
				     .topology = { 1,
						   { { 1 } },
						   { { 1 } },
						   &(struct cpu_location){ 0 } },
				     .columns = { &column, 1, 1 } },
			    got = { 0 };
	struct bytes head = { 0 };

	stretch_info_put(&head, &info);
	put_field_string(&head, 99, "more");
	assert_true(stretch_info_get(reader_of(&head), &got));
	assert_string_equal(got.columns.at->unsupported, "it needs a newer cgperf");
	stretch_info_free(&got);
	vec_free(&head);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_table_keeps_numbers_of_every_length),
		cmocka_unit_test(a_column_of_a_later_release_is_read_past),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
