#include "base/pointer_map.h"
#include "unit/unit.h"

enum { KEYS = 3000, STEPS = 200000 };

/* The share of puts goes up and down, so that the map grows and shrinks several times. */
TEST(a_map_agrees_with_an_array_through_puts_and_removals)
{
	static char items[STEPS], *wanted[KEYS];
	struct pointer_map map = { 0 };
	size_t len = 0;

	for (unsigned int step = 0; step < STEPS; step++) {
		unsigned int key = hash_number(step) % KEYS;
		bool put = hash_number(~step) % 100 < (step / 25000 % 2 ? 2 : 80);

		assert_ptr_equal(pointer_map_find(&map, key), wanted[key]);
		len += put - (wanted[key] != NULL);
		wanted[key] = put ? &items[step] : NULL;
		if (put)
			pointer_map_put(&map, key, wanted[key]);
		else
			pointer_map_remove(&map, key);
		assert_int_equal(map.len, len);
	}
	assert_in_range(map.cap, 2 * len, 32 * len);
	pointer_map_clear(&map);
	for (unsigned int key = 0; key < KEYS; key++)
		assert_null(pointer_map_find(&map, key));
	pointer_map_free(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array_through_puts_and_removals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
