#include <errno.h>
#include <unistd.h>

#include "serve/cadvisor.h"
#include "serve/config_file.h"
#include "serve/options.h"
#include "unit/scratch.h"
#include "unit/unit.h"

/* Loads a file with this text, and then one more argument unless that is NULL. */
static int load(struct serve_options *options, const char *text, const char *more,
		struct error *err)
{
	char *root = scratch_make(), *config = xasprintf("--config=%s/serve.conf", root);
	int ret;

	scratch_write(root, text, "serve.conf");
	ret = serve_options_load(options, more ? 3 : 2,
				 (char *[]){ "serve", config, (char *)more, NULL }, err);
	free(config);
	scratch_remove(root);
	return ret;
}

static void assert_says(const struct error *err, const char *part)
{
	if (!strstr(err->text, part))
		fail_msg("'%s' lacks '%s'", err->text, part);
}

static void assert_refused(const char *text, const char *part)
{
	struct serve_options options;
	struct error err = { 0 };

	assert_int_equal(load(&options, text, NULL, &err), -EINVAL);
	assert_says(&err, part);
	serve_options_free(&options);
}

TEST(every_way_to_write_a_file_means_the_same)
{
	static const char *const files[] = {
		"max-series = 77\nper-socket\ncgroup = /a b\n",
		"\xef\xbb\xbfMax_Series=77\r\n\r\nPER-SOCKET = Yes\r\ncgroup=\"/a b\" # mine\r\n",
		"# all\n  --max-series 77 # few\n\t--per-socket\n-G '/a b'\nper-core = no",
		"max-series\u00a0=\u00a077\nper-socket = \"yes\"\npod = no\ncgroup = /a b",
		"max-series: 77\rper-socket: true\r; old\rcgroup:\t/a b  \r",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct serve_options options;
		struct error err = { 0 };

		assert_int_equal(load(&options, files[i], NULL, &err), 0);
		assert_int_equal(options.max_series, 77);
		assert_int_equal(options.shared.places, PLACE_SOCKET);
		assert_int_equal(options.shared.selection.paths.len, 1);
		assert_string_equal(options.shared.selection.paths.at[0], "/a b");
		serve_options_free(&options);
	}
}

TEST(values_keep_their_own_punctuation)
{
	struct settings settings = { 0 };
	struct error err = { 0 };

	assert_int_equal(
		config_parse(&settings, "metric x=a / #num_cpus\nlisten :80\npod = \"no\"", &err),
		0);
	assert_string_equal(settings.at[0].value, "x=a / #num_cpus");
	assert_string_equal(settings.at[1].value, ":80");
	assert_string_equal(settings.at[2].value, "no");
	config_free(&settings);
}

TEST(the_command_line_has_the_last_word)
{
	struct serve_options options;
	struct error err = { 0 };

	assert_int_equal(load(&options, "max-series = 77\nlinger = 3m", "--max-series=88", &err),
			 0);
	assert_int_equal(options.max_series, 88);
	assert_int_equal(options.linger_ns, 180 * NS_PER_SEC);
	serve_options_free(&options);
}

TEST(a_mistake_is_named_with_its_line)
{
	assert_refused("\r\n\r\nmax-seires = 5", "serve.conf: line 3: ");
	assert_refused("max-seires = 5", "did you mean '--max-series'");
	assert_refused("cgroup\nper-socket", "line 1: --cgroup needs a value");
	assert_refused("per-socket = 2", "takes no value");
	assert_refused("[serve]", "expected OPTION = VALUE");
	assert_refused("pod = \"a", "closing \"");
	assert_refused("pod = \"a\", \"b\"", "give each value a line");
	assert_refused("config = /etc/other", "belongs on the command line");
	assert_refused("group-by = pod\ndepth = 1", "either --group-by or --depth");
	assert_refused("group-by = pod\nschema = both", "needs --schema cgperf");
}

TEST(limits_are_refused_just_past_them)
{
	char *text = xcalloc(CONFIG_MAX_BYTES + 2, 1);
	struct serve_options options;
	struct error err = { 0 };

	assert_refused("max-series = 9", "from 10 to 10000000");
	assert_refused("max-series = 10000001", "from 10 to 10000000");
	assert_refused("history-memory = 65537", "from 1M to 64G");
	assert_refused("history-memory = 64K", "from 1M to 64G");
	assert_refused("interval = 9", "from 10ms to 60s");
	assert_refused("interval = 60001", "from 10ms to 60s");
	memset(text, '#', CONFIG_MAX_BYTES);
	assert_int_equal(load(&options, text, NULL, &err), 0);
	serve_options_free(&options);
	text[CONFIG_MAX_BYTES] = '#';
	assert_refused(text, "limit of 256 KiB");
	free(text);
}

TEST(the_clock_is_always_counted)
{
	static const struct {
		const char *file;
		size_t lists;
	} cases[] = { { "event = cs", 2 }, { "event = cs,Task-Clock", 1 }, { "metrics = ipc", 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct serve_options options;
		struct error err = { 0 };

		assert_int_equal(load(&options, cases[i].file, NULL, &err), 0);
		assert_int_equal(options.shared.plan.events.len, cases[i].lists);
		assert_int_equal(options.shared.plan.with_defaults, !cases[i].lists);
		serve_options_free(&options);
	}
}

TEST(a_reload_knows_what_each_change_takes)
{
	static const struct {
		const char *before, *after, *restart;
		bool reopens;
	} cases[] = {
		{ "", "linger = 1m\ndepth = 2\nper-core\npod = a\nretention = 1d", NULL, false },
		{ "", "listen = [::1]:1\nlisten = 9579\ndata-dir = None", NULL, false },
		{ "event = cs\ncpu = 0,1\nruntime-dir = /a", "e cs\nC 0-1\nruntime-dir /a", NULL,
		  false },
		{ "topdown", "td-level = 1", NULL, false },
		{ "", "listen = 9580", "--listen takes", false },
		{ "", "socket = none", "--socket takes", false },
		{ "socket-group = a", "socket-group = b", "--socket-group takes", false },
		{ "", "data-dir = /a", "--data-dir takes", false },
		{ "event = cs", "event = faults", NULL, true },
		{ "runtime-dir = /a", "runtime-dir = /a\nruntime-dir = /b", NULL, true },
		{ "metric-file = a", "metric-file = a", NULL, true },
		{ "", "metric-file = a", NULL, true },
		{ "", "metrics = ipc", NULL, true },
		{ "", "metric = a=cs", NULL, true },
		{ "", "topdown", NULL, true },
		{ "", "cpu = 0", NULL, true },
		{ "", "read-via = helper", NULL, true },
		{ "", "no-scale", NULL, true },
		{ "", "no-waits", NULL, true },
		{ "", "no-cgroup-files", NULL, true },
		{ "", "sysfs = /", NULL, true },
		{ "", "cpuid = a", NULL, true },
		{ "", "catalog = /a", NULL, true },
		{ "", "host-root = /proc", NULL, true },
		{ "", "cgroup-mount = /a", NULL, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct serve_options before, after;
		struct error err = { 0 };

		assert_int_equal(load(&before, cases[i].before, NULL, &err), 0);
		assert_int_equal(load(&after, cases[i].after, NULL, &err), 0);
		assert_int_equal(serve_options_check_reload(&before, &after, &err),
				 cases[i].restart ? -EINVAL : 0);
		assert_says(&err, cases[i].restart ?: "");
		assert_int_equal(serve_options_count_alike(&before, &after), !cases[i].reopens);
		serve_options_free(&before);
		serve_options_free(&after);
	}
}

TEST(addresses_are_numeric)
{
	const char *const cases[][2] = {
		{ "9000", "127.0.0.1:9000" },
		{ ":80", access("/proc/net/if_inet6", F_OK) ? "0.0.0.0:80" : "[::]:80" },
		{ " LocalHost:1 ", "127.0.0.1:1" },
		{ "[::1]:65535", "[::1]:65535" },
		{ "127.0.0.1:65536", NULL },
		{ "127.0.0.1", NULL },
		{ "example.org:80", NULL },
		{ "::1:80", NULL },
		{ "", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct listen_address address;
		struct error err = { 0 };
		char *text;

		assert_int_equal(listen_parse(&address, cases[i][0], &err),
				 cases[i][1] ? 0 : -EINVAL);
		if (!cases[i][1])
			continue;
		text = listen_format(&address);
		assert_string_equal(text, cases[i][1]);
		free(text);
	}
}

TEST(cadvisor_events_keep_their_names)
{
	static const char file[] =
		"{\"core\": {\"events\": [[\"cycles\", \"mine\"], \"cs\"], \"custom_events\": ["
		"  {\"type\": 4, \"config\": [\"0x412e\", \"010\", \"10\"], \"name\": \"mine\"},"
		"  {\"type\": 4, \"config\": [\"1\"], \"name\": \"unlisted\"}]},"
		" \"Uncore\": {\"events\": [\"uncore_imc/reads\", \"uncore_imc_0/UNC_M_CAS:RD\"],"
		"  \"custom_events\": [{\"config\": [\"0x304\"], \"name\": "
		"\"uncore_imc/reads\"}]}}";
	struct strings events = { 0 };
	struct error err = { 0 };

	assert_int_equal(cadvisor_parse(&events, file, &err), 0);
	assert_int_equal(events.len, 4);
	assert_string_equal(events.at[0],
			    "{cycles,4/config=0x412e,config1=0x8,config2=0xa,name='mine'/}");
	assert_string_equal(events.at[1], "cs");
	assert_string_equal(events.at[2], "uncore_imc/config=0x304,name='uncore_imc/reads'/");
	assert_string_equal(events.at[3],
			    "uncore_imc_0/UNC_M_CAS.RD,name='uncore_imc_0/UNC_M_CAS:RD'/");
	strings_free(&events);
}

#define CUSTOM(section, fields)                                                                 \
	"{\"" section "\": {\"events\": [\"x\"], \"custom_events\": [{\"name\": \"x\", " fields \
	"}]}}"

TEST(a_custom_event_is_found_in_any_letter_case)
{
	struct strings events = { 0 };
	struct error err;

	assert_int_equal(
		cadvisor_parse(&events,
			       "{\"Core\": {\"events\": [\"Mine\", \"MINE\"], \"custom_events\": ["
			       "{\"name\": \" mine \", \"config\": [\"1\"]}, {\"name\": \"MINE\", "
			       "\"config\": [\"2\"]}]}}",
			       &err),
		0);
	assert_string_equal(events.at[0], "0/config=0x1,name='Mine'/");
	assert_string_equal(events.at[1], "0/config=0x2,name='MINE'/");
	strings_free(&events);
}

TEST(history_memory_is_a_size_or_a_number_of_mib)
{
	static const char *const sizes[] = { "1536", "1536M", "1.5g", "1.5 GiB" };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		char *argv[] = { "serve", "--history-memory", (char *)sizes[i], NULL };
		struct serve_options options;
		struct error err;

		assert_int_equal(serve_options_load(&options, 3, argv, &err), 0);
		assert_int_equal(options.history.bytes, 1536 << 20);
		serve_options_free(&options);
	}
}

TEST(cadvisor_mistakes_are_named)
{
	static const char *const cases[][2] = {
		{ "{\n\"core\": ", "line 2: not valid JSON" },
		{ "{\"events\": []}", "unknown key \"events\"" },
		{ "{\"core\": {\"events\": \"cs\"}}", "must be lists" },
		{ "{\"core\": {\"events\": [[[\"cs\"]]]}}", "holds names" },
		{ "{\"core\": {\"events\": [\"a,b\"]}}", "stands for one event" },
		{ "{\"core\": {\"events\": []}}", "no events are listed" },
		{ CUSTOM("core", "\"config\": [2]"), "in quotes" },
		{ CUSTOM("core", "\"config\": [\"0x10000000000000000\"]"), "64-bit" },
		{ CUSTOM("core", "\"config\": [\"1\", \"1\", \"1\", \"1\"]"), "one to three" },
		{ CUSTOM("core", "\"config\": [\"1\"], \"type\": \"4\""), "PMU's number" },
		{ CUSTOM("uncore", "\"config\": [\"1\"]"), "uncore_imc/x" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct strings events = { 0 };
		struct error err = { 0 };

		assert_int_equal(cadvisor_parse(&events, cases[i][0], &err), -EINVAL);
		assert_says(&err, cases[i][1]);
		strings_free(&events);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_to_write_a_file_means_the_same),
		cmocka_unit_test(values_keep_their_own_punctuation),
		cmocka_unit_test(the_command_line_has_the_last_word),
		cmocka_unit_test(a_mistake_is_named_with_its_line),
		cmocka_unit_test(limits_are_refused_just_past_them),
		cmocka_unit_test(the_clock_is_always_counted),
		cmocka_unit_test(a_reload_knows_what_each_change_takes),
		cmocka_unit_test(addresses_are_numeric),
		cmocka_unit_test(cadvisor_events_keep_their_names),
		cmocka_unit_test(a_custom_event_is_found_in_any_letter_case),
		cmocka_unit_test(history_memory_is_a_size_or_a_number_of_mib),
		cmocka_unit_test(cadvisor_mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
