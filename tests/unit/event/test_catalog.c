/* CPU ids, and reading a catalogue. */
#include <errno.h>

#include "event/catalog.h"
#include "unit/scratch.h"
#include "unit/unit.h"

#define FIXTURE "tests/fixtures/catalog"
#define SERVER "GenuineIntel-6-8F-8"

static struct catalog *open_for(const char *directory, const char *cpuid)
{
	struct error err;
	struct cpuid id;

	assert_int_equal(cpuid_parse(&id, cpuid, &err), 0);
	return catalog_new(directory, &id);
}

TEST(ids_choose_models)
{
	static const char *const cases[][2] = {
		{ SERVER, "server" },
		{ " genuineintel-6-cf ", "server" },
		{ "GenuineIntel-6-55-7", "server" },
		{ "GenuineIntel-6-55-4", "" },
		{ "GenuineIntel-6-9-7", "" },
		{ "AuthenticAMD-25-01-1", "zen" },
		{ "0x410FD4F3", "maker/big" },
		{ "0x412fd050", "maker/little" },
		{ "0x410fd05f", "" },
	};
	static const char *const wrong[] = { "", "skylake", "GenuineIntel-6", "A-6-8F-8-1", "0xg" };
	struct error err;
	struct cpuid id;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct catalog *catalog = open_for(FIXTURE, cases[i][0]);
		const char *model;

		assert_int_equal(catalog_model(catalog, &model, &err), 0);
		assert_string_equal(model ? model : "", cases[i][1]);
		assert_true(model || strstr(catalog_advice(catalog), "lacks this CPU"));
		catalog_free(catalog);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(cpuid_parse(&id, wrong[i], &err), -EINVAL);
}

TEST(metrics_and_counters)
{
	struct catalog *catalog = open_for(FIXTURE, SERVER);
	const struct catalog_metrics *metrics;
	const struct catalog_event *event;
	struct error err;
	int general, fixed;

	assert_int_equal(catalog_metrics(catalog, &metrics, &err), 0);
	assert_int_equal(metrics->len, 2);
	assert_string_equal(metrics->at[0].threshold, "near_share > 0.5");
	assert_non_null(catalog_group_description(catalog, "Near"));
	/* One record is both, and reading it as a metric must leave the event whole. */
	assert_string_equal(metrics->at[1].name, "cache_ticks");
	assert_int_equal(catalog_find_event(catalog, "unc_cha_ticks", &event, &err), 0);
	assert_string_equal(event->pmu, "uncore_cha");
	assert_int_equal(catalog_counters(catalog, "cpu", &general, &fixed, &err), 0);
	assert_true(general == 8 && fixed == 4);
	assert_int_equal(catalog_counters(catalog, "uncore_imc_3", &general, &fixed, &err), 0);
	assert_true(general == 4 && fixed == 1);
	assert_int_equal(
		catalog_counters(catalog, "uncore_imc_free_running_0", &general, &fixed, &err), 0);
	assert_int_equal(general, 0);
	catalog_free(catalog);
}

TEST(arm_models_inherit)
{
	struct catalog *catalog = open_for(FIXTURE, "0x410fd4f0");
	const struct catalog_metrics *metrics;
	const struct catalog_event *event;
	struct error err;

	assert_int_equal(catalog_find_event(catalog, "stall_slot", &event, &err), 0);
	assert_string_equal(event->terms, "event=0x3f");
	assert_string_equal(event->description, "Slots that this core left empty");
	assert_int_equal(catalog_metrics(catalog, &metrics, &err), 0);
	assert_string_equal(metrics->at[0].expression, "STALL_SLOT / CPU_CYCLES / 8");
	assert_string_equal(metrics->at[0].scale_unit, "100%");
	catalog_free(catalog);
}

TEST(a_broken_file_is_named_when_it_is_needed)
{
	static const char *const cases[][2] = {
		{ "[{\"EventName\": \"U\",\n]", "uncore-a.json:2: " },
		{ "{\"U\": 1}", "uncore-a.json: not an array" },
		{ "[{\"EventName\": \"U\", \"UMask\": \"many\"}]", "U: its UMask is not a number" },
		{ "[{\"MetricName\": \"U\"}]", "U: it has no MetricExpr" },
	};
	char *root = scratch_make();
	const struct catalog_event *event;
	struct error err;

	scratch_write(root, "Id,V,Dir,Type\r\n\r\nGenuineIntel-6-8F,v1,m,core\r\n",
		      "x86/mapfile.csv");
	scratch_write(root, "\xef\xbb\xbf[{\"EventName\": \"C\"}]\r\n", "x86/m/core.json");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct catalog *catalog = open_for(root, SERVER);

		scratch_write(root, cases[i][0], "x86/m/uncore-a.json");
		assert_int_equal(catalog_find_event(catalog, "c", &event, &err), 0);
		assert_non_null(event);
		assert_int_equal(catalog_find_event(catalog, "u", &event, &err), -EBADMSG);
		assert_non_null(strstr(err.text, cases[i][1]));
		catalog_free(catalog);
	}
	scratch_remove(root);
}

TEST(a_file_may_have_16_mib)
{
	char *root = scratch_make();
	const struct catalog_event *event;
	struct error err;

	scratch_write(root, "Id,V,Dir,Type\nGenuineIntel-6-8F,v1,m,core\n", "x86/mapfile.csv");
	for (int over = 0; over <= 1; over++) {
		char *text = xasprintf("%-*s", (16 << 20) + over, "[{\"EventName\": \"C\"}]");
		struct catalog *catalog = open_for(root, SERVER);

		scratch_write(root, text, "x86/m/core.json");
		assert_int_equal(catalog_find_event(catalog, "c", &event, &err), over ? -EIO : 0);
		catalog_free(catalog);
		free(text);
	}
	assert_non_null(strstr(err.text, "core.json: File too large"));
	scratch_remove(root);
}

/* A regular expression can take exponential time and memory. */
TEST(an_intricate_pattern_matches_no_cpu)
{
	struct error err;
	struct cpuid id;

	assert_int_equal(cpuid_parse(&id, SERVER, &err), 0);
	assert_true(cpuid_matches(&id, "GenuineIntel-6-8Fx?x?x?x?x?x?x?x?"));
	assert_false(cpuid_matches(&id, "GenuineIntel-6-8Fx?x?x?x?x?x?x?x?x?"));
	for (int over = 0; over <= 1; over++) {
		static const char start[] = "GenuineIntel-6-8F|";
		char *pattern = xasprintf("%s%0*d", start, 256 + over - (int)strlen(start), 0);

		assert_int_equal(cpuid_matches(&id, pattern), !over);
		free(pattern);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_choose_models),
		cmocka_unit_test(metrics_and_counters),
		cmocka_unit_test(arm_models_inherit),
		cmocka_unit_test(a_broken_file_is_named_when_it_is_needed),
		cmocka_unit_test(a_file_may_have_16_mib),
		cmocka_unit_test(an_intricate_pattern_matches_no_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
