#include "base/mem.h"
#include "top/names.h"
#include "unit/unit.h"

TEST(a_name_gives_up_its_type_and_then_its_ancestors)
{
	static const struct {
		const char *name;
		size_t columns;
		const char *expected;
	} cases[] = {
		{ "postgresql.service", 18, "postgresql.service" },
		{ "postgresql.service", 12, "postgresql" },
		{ "/system.slice/postgresql.service", 24, "/system.slice/postgresql" },
		{ "/system.slice/postgresql.service", 13, "../postgresql" },
		{ "/system.slice/postgresql.service", 12, "postgresql" },
		{ "/shop/jobs/night/backup", 16, "../night/backup" },
		{ "/a/.scope", 0, ".scope" },
		{ "cart-7d9f8/web", 8, "cart-7d9f8/web" },
		{ "example.org", 4, "example.org" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *brief = name_shorten(cases[i].name, cases[i].columns);

		assert_string_equal(brief, cases[i].expected);
		free(brief);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_gives_up_its_type_and_then_its_ancestors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
