/* What blame prints and serve exports, for waits that the test makes up. */
#include "base/clock.h"
#include "render/blame.h"
#include "serve/exposition.h"
#include "serve/update.h"
#include "unit/cgroups.h"
#include "unit/unit.h"

struct world {
	struct cpu_location cpu;
	struct topology topology;
	struct column columns[2];
	struct plan plan;
	struct feed feed;
	struct report_request request;
	struct stat_style style;
	struct totals totals;
	struct tally *tally;
	uint64_t now;
	char *text;
};

static int set_up(void **state)
{
	struct world *w = *state = xcalloc(1, sizeof(*w));

	w->topology = (struct topology){ .cpu_limit = 1, .cpus = &w->cpu };
	cpuset_add(&w->topology.online, 0);
	w->topology.known = w->topology.online;
	w->columns[0] = (struct column){
		"cpu-wait", "ns", 1, .reasons = REASONS_CPU_WAIT, .listed = true, .optional = true
	};
	w->columns[1] = (struct column){ "cpu-clock", "ns", 1, .role = ROLE_CLOCK };
	w->plan.columns = (struct columns){ w->columns, 2, 2 };
	w->feed = (struct feed){ &w->plan.columns, &w->topology, cgroup_tree_new(1), .fd = -1 };
	w->request = (struct report_request){
		&w->plan, &w->feed, .shape = { .flat = true, .own = true, .sort = "cpu-wait" }
	};
	w->style.first = true;
	w->tally = tally_new(w->feed.columns, PLACE_ALL, &w->topology);
	w->now = NS_PER_SEC;
	return 0;
}

static int tear_down(void **state)
{
	struct world *w = *state;

	totals_free(&w->totals);
	tally_free(w->tally);
	cgroup_tree_free(w->feed.tree);
	free(w->text);
	free(w);
	return 0;
}

#define WORLD_TEST(name)                        \
	static void name##_in(struct world *w); \
	static void name(void **state)          \
	{                                       \
		name##_in(*state);              \
	}                                       \
	static void name##_in(struct world *w)
#define world_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static struct cgroup *at(struct world *w, const char *path)
{
	cgroup_each(cgroup, w->feed.tree)
		if (strcmp(cgroup->path, path) == 0)
			return cgroup;
	return cgroups_make(w->feed.tree, path);
}

enum { SEVERAL_RAN = 1 };

/* So many milliseconds in waits of about 2 ms, and so many in waits of 40. */
static void waited(struct world *w, const char *victim, int kind, const char *culprit,
		   uint64_t short_ms, uint64_t long_ms)
{
	struct cell *cell = tally_cell(w->tally, at(w, victim), 0);
	struct cause cause = { culprit ? at(w, culprit) : NULL,
			       kind == SEVERAL_RAN ? REASON_CPU_RAN : kind, kind == SEVERAL_RAN,
			       .by_length = { 0, short_ms * NS_PER_MS, long_ms * NS_PER_MS } };

	cell->active = true;
	waits_add_cause(&cell->waits, cell->key.cgroup, &cause);
	waits_add_lengths(&cell->waits, 47, short_ms / 2);
	waits_add_lengths(&cell->waits, 64, long_ms / 40);
	cell->waits.longest = MAX(cell->waits.longest, (long_ms ? 40 : 2) * NS_PER_MS);
}

static void end_second(struct world *w)
{
	w->tally->cpus[0].counted = w->topology.online;
	tally_add_span(w->tally, w->now, w->now + NS_PER_SEC);
	w->now += NS_PER_SEC;
}

static void print(struct world *w, stat_renderer *render)
{
	struct output output = { 0 };
	struct report report;
	size_t size;

	free(w->text);
	end_second(w);
	report_build(&report, &w->request, w->tally);
	output.file = open_memstream(&w->text, &size);
	render(&output, &report, &w->style);
	fclose(output.file);
	report_free(&report);
	tally_clear(w->tally);
}

/* Quotes are written ' here. */
static void expect(const struct world *w, int times, const char *text)
{
	char *wanted = xstrdup(text);
	int found = 0;

	for (char *quote = wanted; (quote = strchr(quote, '\''));)
		*quote = '"';
	for (const char *from = w->text; (from = strstr(from, wanted)); from++)
		found++;
	free(wanted);
	if (found != times)
		fail_msg("%d times, not %d: %s in\n%s", found, times, text, w->text);
}

static void expect_sentence(struct world *w, const char *sentence)
{
	print(w, render_blame_table);
	*strchrnul(w->text, '\n') = '\0';
	assert_string_equal(w->text, sentence);
}

WORLD_TEST(the_sentence_says_what_matters)
{
	expect_sentence(w, "No task waited for a CPU.");
	waited(w, "/api", REASON_CPU_IDLE, NULL, 4, 0);
	expect_sentence(w,
			"/api has no problem getting a CPU: it waited 0.4% of the time, and never "
			"longer than 2.00ms.");
	waited(w, "/api", REASON_CPU_RAN, "/reindex", 0, 320);
	waited(w, "/api", REASON_CPU_RAN, "/api", 90, 10);
	expect_sentence(
		w, "/api waited 42% of the time; 76% of that behind /reindex, which also caused "
		   "nearly all waits over 10 ms.");
	waited(w, "/api", REASON_CPU_RAN, "/", 320, 0);
	waited(w, "/api", REASON_CPU_RAN, "/\033burst", 0, 80);
	expect_sentence(
		w, "/api waited 40% of the time; 80% of that behind the root cgroup, but all waits "
		   "over 10 ms were behind /\\x1bburst.");
	waited(w, "/pod/api", REASON_CPU_LIMIT, "/pod", 1500, 0);
	expect_sentence(
		w, "/pod/api waited 150% of the time, summed over its tasks; 100% of that on the "
		   "CPU limit of /pod. No wait was over 2.00ms.");
	w->request.shape.culprits = true;
	waited(w, "/api", REASON_CPU_RAN, "/hog", 220, 80);
	waited(w, "/db", REASON_CPU_RAN, "/hog", 100, 0);
	expect_sentence(
		w, "/hog kept others waiting for 400ms; 75% of that fell on /api, and 20% was in "
		   "waits over 10 ms.");
}

static void crowd(struct world *w)
{
	static const char *const hogs[] = { "/a", "/b", "/c", "/d", "/e", "/f" };

	for (size_t i = 0; i < ARRAY_SIZE(hogs); i++)
		waited(w, "/api", REASON_CPU_RAN, hogs[i], 150 - 10 * i, 0);
	waited(w, "/api", REASON_CPU_RAN, "/stall", 0, 40);
}

WORLD_TEST(a_limit_loses_no_time_and_the_table_keeps_a_rare_stall)
{
	crowd(w);
	print(w, render_blame_table);
	expect(w, 1, "\n  /d ");
	expect(w, 0, "\n  /e ");
	expect(w, 1, "\n  /stall ");
	expect(w, 1, "\n  others         210ms ");

	w->style.causes = 1;
	crowd(w);
	print(w, render_blame_json);
	expect(w, 1, "'wait': 790000000, 'waits': 376,");
	expect(w, 1,
	       "'causes': [{'kind': 'other', 'cgroup': null, 'labels': {}, 'wait': 640000000, "
	       "'by_length': [0, 600000000, 40000000, 0]}, {'kind': 'neighbour', 'cgroup': '/a',");
	crowd(w);
	print(w, render_blame_csv);
	expect(w, 1, ",neighbour,/a,,150000000,0,150000000,0,0,");
	expect(w, 3, "\n");
}

WORLD_TEST(waits_that_cannot_be_measured_are_not_shown_as_zero)
{
	w->columns[0].unsupported = "no stamps";
	tally_counts(w->tally, at(w, "/api"), 0);
	print(w, render_blame_json);
	expect(w, 2, /* the root has a row too */
	       "'wait': null, 'waits': null, 'p50': null, 'p99': null, 'max': null, "
	       "'status': 'not-supported', 'causes': []");
	tally_counts(w->tally, at(w, "/api"), 0);
	print(w, render_blame_table);
	expect(w, 1, " has no figures: its waits could not be measured.\n");
}

static void start_export(struct world *w)
{
	const struct totals_setup setup = { .rows = { .plan = &w->plan, .feed = &w->feed },
					    .schemas = SCHEMA_CGPERF,
					    .default_events = true,
					    .max_series = 1000,
					    .window_ns = NS_PER_SEC };

	totals_configure(&w->totals, &setup, w->now);
}

static void scrape(struct world *w)
{
	struct prometheus_writer writer = { 0 };

	end_second(w);
	totals_add(&w->totals, w->tally);
	tally_clear(w->tally);
	totals_update(&w->totals, w->now);
	exposition_write(&writer, &w->totals, &(struct serve_health){ 0 });
	vec_push(&writer.text, '\0');
	free(w->text);
	w->text = writer.text.at;
}

#define NO_POD "namespace='',pod='',container='',"

WORLD_TEST(waits_are_exported_by_cause_as_each_row_sees_them)
{
	start_export(w);
	for (int i = 0; i < 2; i++) {
		waited(w, "/pod/app", REASON_CPU_RAN, "/pod/log", 100, 0);
		waited(w, "/pod/app", REASON_CPU_LIMIT, "/pod", 10, 40);
		waited(w, "/pod/app", SEVERAL_RAN, "/", 2, 0);
		scrape(w);
	}
	expect(w, 1,
	       "\ncgperf_cpu_wait_seconds_total{cgroup='/pod/app'," NO_POD
	       "cause='neighbour'} 0.204");
	expect(w, 1,
	       "\ncgperf_cpu_wait_seconds_total{cgroup='/pod'," NO_POD "cause='neighbour'} 0.004");
	expect(w, 1, "\ncgperf_cpu_wait_seconds_total{cgroup='/pod'," NO_POD "cause='self'} 0.2");
	expect(w, 1,
	       "\ncgperf_cpu_long_wait_seconds_total{cgroup='/pod/app'," NO_POD
	       "cause='throttled'} 0.08");
	expect(w, 1,
	       "_culprit_seconds_total{cgroup='/pod/app'," NO_POD
	       "culprit='/pod/log',culprit_name='/pod/"
	       "log'} 0.2");
	expect(w, 1, "_culprit_seconds_total{");
	expect(w, 7, "cause='idle'} 0.000000000\n"); /* twice for each cgroup, and for [lost] */
	expect(w, 0, "cgperf_events_total");
}

WORLD_TEST(a_first_stall_starts_from_zeros_and_one_long_wait_names_its_culprit)
{
	start_export(w);
	tally_counts(w->tally, at(w, "/api"), 0)[1] = (struct count){ .enabled = 1, .running = 1 };
	scrape(w);
	expect(w, 2, "{cgroup='/api'," NO_POD "cause='neighbour'} 0.000000000\n");
	expect(w, 2, "{cgroup='/api'," NO_POD "cause='throttled'} 0.000000000\n");
	waited(w, "/api", REASON_CPU_RAN, "/hog", 0, 40);
	for (int i = 1; i < 60; i++)
		end_second(w);
	scrape(w);
	expect(w, 1, "culprit_name='/hog'} 0.04");
}

WORLD_TEST(only_the_leading_culprits_are_exported_and_only_while_they_do_harm)
{
	start_export(w);
	for (int i = 0; i < 3; i++) {
		crowd(w);
		scrape(w);
	}
	expect(w, EXPORTED_CULPRITS, "_culprit_seconds_total{");
	expect(w, 1, "culprit_name='/a'} 0.45");
	expect(w, 1, "culprit_name='/b'} 0.42");
	expect(w, 1, "culprit_name='/stall'} 0.12");
	for (int i = 0; i < 400; i++) {
		waited(w, "/api", REASON_CPU_RAN, "/b", 20, 0);
		waited(w, "/api", REASON_CPU_RAN, "/harmless", 2, 0);
		scrape(w);
	}
	expect(w, 1, "_culprit_seconds_total{");
	expect(w, 1, "culprit_name='/b'} 8.42");
}

/* 400 ms beside it. Half of the pairs show a drop that is `spread` higher, and half one lower. */
static void shared_core(struct world *w, const char *neighbour, uint64_t pairs, uint64_t drop,
			uint64_t spread)
{
	enum { ALONE = 4 << PAIR_RATE_BITS };
	struct cell *cell = tally_cell(w->tally, at(w, "/web"), 0);
	const struct cause causes[] = {
		{ at(w, neighbour), REASON_SIBLING, .by_length = { 400 * NS_PER_MS } },
		{ at(w, neighbour), REASON_SIBLING_PAIRS,
		  .by_length = { pairs, pairs * ALONE, pairs * (ALONE - drop),
				 pairs * (drop * drop + spread * spread) } },
	};

	cell->active = true;
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		waits_add_cause(&cell->waits, cell->key.cgroup, &causes[i]);
}

static void print_shared_core(struct world *w, stat_renderer *render)
{
	w->columns[0].reasons = REASON_BIT(REASON_SIBLING);
	while (topic_reasons(topic_at(w->request.shape.topic)) != REASON_BIT(REASON_SIBLING))
		w->request.shape.topic++;
	shared_core(w, "/sure", 101, 1024, 400);
	shared_core(w, "/unsure", 26, 2048, 6000);
	shared_core(w, "/few", 19, 3072, 0);
	print(w, render);
}

WORLD_TEST(a_slowdown_has_an_interval_and_only_a_sure_one_is_named)
{
	print_shared_core(w, render_blame_table);
	expect(w, 1, "It ran about 25% slower beside /sure.");
	expect(w, 1, " 22 to 28% ");
	expect(w, 1, " -12 to 112% ");
	print_shared_core(w, render_blame_json);
	expect(w, 1, "'slowdown': null, 'lost_instructions': null");
	print_shared_core(w, render_blame_csv);
	expect(w, 1, ",0.2500,0.0205,400000000,32812500\n");
	expect(w, 1, ",,,,\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		world_test(the_sentence_says_what_matters),
		world_test(a_limit_loses_no_time_and_the_table_keeps_a_rare_stall),
		world_test(waits_that_cannot_be_measured_are_not_shown_as_zero),
		world_test(waits_are_exported_by_cause_as_each_row_sees_them),
		world_test(a_first_stall_starts_from_zeros_and_one_long_wait_names_its_culprit),
		world_test(a_slowdown_has_an_interval_and_only_a_sure_one_is_named),
		world_test(only_the_leading_culprits_are_exported_and_only_while_they_do_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
