#include "container/lasting_name.h"
#include "unit/unit.h"

TEST(a_lasting_name_has_nothing_that_a_deploy_changes)
{
	static const char *const cases[][5] = {
		/* pod, container, its id, its image, the name */
		{ "api-7d9f8c6b5-x2x4z", "app", "0123abcd", "shop:1", "ns/api/app" },
		{ "node-exporter-5k8tw", NULL, NULL, NULL, "ns/node-exporter" },
		{ "backup-29540160-bq7wl", "run", NULL, NULL, "ns/backup/run" },
		{ "postgres-0", "db", NULL, NULL, "ns/postgres-0/db" },
		{ "my-redis", "db", NULL, NULL, "ns/my-redis/db" },
		{ NULL, "web", "0123abcd", "nginx", "web" },
		{ NULL, "0123", "0123abcd", "nginx", "nginx" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *name = lasting_name(
			&(struct labels){ .value = { [LABEL_NAMESPACE] = "ns",
						     [LABEL_POD] = (char *)cases[i][0],
						     [LABEL_CONTAINER] = (char *)cases[i][1],
						     [LABEL_CONTAINER_ID] = (char *)cases[i][2],
						     [LABEL_IMAGE] = (char *)cases[i][3] } });

		assert_string_equal(name, cases[i][4]);
		free(name);
	}
	assert_null(lasting_name(&(struct labels){ 0 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lasting_name_has_nothing_that_a_deploy_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
