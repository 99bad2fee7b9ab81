/* The totals and what is exported from them, on a machine of two sockets with one CPU each. */
#include <stdio.h>

#include "base/clock.h"
#include "serve/exposition.h"
#include "serve/update.h"
#include "unit/unit.h"

enum { CLOCK, CYCLES, READS, COLUMNS, ROOT = 1 };

struct world {
	struct cpu_location cpus[2];
	struct topology topology;
	struct column columns[COLUMNS + 1];
	struct plan plan;
	struct feed feed;
	struct totals_setup setup;
	struct totals totals;
	struct tally *tally;
	uint64_t now;
	struct baselines *scraper; /* who gets the next page, or NULL */
	struct baselines scrapers[2];
	bool keep_empty_labels;
	char *page;
};

static int set_up(void **state)
{
	struct world *w = *state = xcalloc(1, sizeof(*w));

	w->cpus[1].socket = 1;
	w->topology = (struct topology){ .cpu_limit = 2, .cpus = w->cpus };
	cpuset_parse(&w->topology.online, "0-1");
	w->topology.known = w->topology.online;
	w->columns[CLOCK] = (struct column){ .name = "cpu-clock", .scale = 1, .role = ROLE_CLOCK };
	w->columns[CYCLES] = (struct column){ .name = "cycles", .scale = 1 };
	w->columns[READS] =
		(struct column){ .name = "imc/reads", .scale = 0.5, .kind = COLUMN_UNCORE };
	w->columns[COLUMNS] = (struct column){ .name = "absent", .scale = 1, .unsupported = "no" };
	w->plan.columns = (struct columns){ .at = w->columns, .len = COLUMNS + 1 };
	w->feed = (struct feed){ .columns = &w->plan.columns,
				 .topology = &w->topology,
				 .tree = cgroup_tree_new(ROOT) };
	w->setup = (struct totals_setup){ .rows = { .plan = &w->plan, .feed = &w->feed },
					  .schemas = SCHEMA_CGPERF,
					  .max_series = 1000,
					  .linger_ns = 3 * NS_PER_SEC,
					  .window_ns = 2 * NS_PER_SEC };
	w->tally = tally_new(w->feed.columns, PLACE_CPU, &w->topology);
	w->now = NS_PER_SEC;
	totals_configure(&w->totals, &w->setup, w->now);
	return 0;
}

static int tear_down(void **state)
{
	struct world *w = *state;

	totals_free(&w->totals);
	selection_free(w->setup.rows.selection);
	tally_free(w->tally);
	cgroup_tree_free(w->feed.tree);
	baselines_free(&w->scrapers[0]);
	baselines_free(&w->scrapers[1]);
	free(w->page);
	free(w);
	return 0;
}

static void label(struct cgroup *cgroup, enum label which, const char *value, bool settled)
{
	if (!cgroup->labels)
		cgroup->labels = xcalloc(1, sizeof(*cgroup->labels));
	labels_set(cgroup->labels, &cgroup->labels->value[which], value);
	cgroup->labels->settled = settled;
}

static struct cgroup *make(struct world *w, uint64_t id, uint64_t parent, const char *name)
{
	return cgroup_tree_add(w->feed.tree, id, parent, name);
}

static void add(struct world *w, uint64_t id, int cpu, int column, struct count count)
{
	count_add(&tally_counts(w->tally, cgroup_tree_find(w->feed.tree, id), cpu)[column], &count);
}

static void run(struct world *w, uint64_t id, uint64_t cycles)
{
	add(w, id, 0, CYCLES, (struct count){ cycles, 10, 10, 0, 0 });
}

static void cut_all(char *text, const char *part, size_t keep)
{
	for (char *at; (at = strstr(text, part));)
		memmove(at + keep, at + strlen(part), strlen(at + strlen(part)) + 1);
}

static void cut_empty_labels(char *page)
{
	cut_all(page, ",container=\"\"", 0);
	cut_all(page, ",pod=\"\"", 0);
	cut_all(page, ",namespace=\"\"", 0);
	cut_all(page, "{namespace=\"\"}", 0);
	cut_all(page, "{namespace=\"\",", 1);
}

/* Lets some seconds go by, one at a time, and scrapes. */
static void pass(struct world *w, int seconds)
{
	struct prometheus_writer writer = { .baselines = w->scraper };

	while (seconds--) {
		for (int column = 0; column < COLUMNS; column++)
			w->tally->cpus[column].counted = w->topology.online;
		tally_add_span(w->tally, w->now, w->now + NS_PER_SEC);
		w->now += NS_PER_SEC;
		totals_add(&w->totals, w->tally);
		tally_clear(w->tally);
		totals_update(&w->totals, w->now);
		cgroup_tree_prune(w->feed.tree, w->now);
	}
	writer.wall_ms = w->now / NS_PER_MS;
	exposition_write(&writer, &w->totals, &(struct serve_health){ 0 });
	vec_push(&writer.text, '\0');
	free(w->page);
	w->page = writer.text.at;
	if (!w->keep_empty_labels)
		cut_empty_labels(w->page);
}

/* Quotes are written ' here. */
static void expect(const struct world *w, int times, const char *text)
{
	char *wanted = xstrdup(text);
	int found = 0;

	for (char *at = wanted; (at = strchr(at, '\''));)
		*at = '"';
	for (const char *at = w->page; (at = strstr(at, wanted)); at++)
		found++;
	free(wanted);
	if (found != times)
		fail_msg("%d times, not %d: %s in\n%s", found, times, text, w->page);
}

#define CYCLES_OF(labels, value) "\ncgperf_events_total{" labels ",event='cycles'} " #value "\n"

static void totals_include_descendants_and_nothing_else(void **state)
{
	struct world *w = *state;

	make(w, 2, ROOT, "a");
	make(w, 3, 2, "b");
	make(w, 4, ROOT, "asleep");
	run(w, 2, 1);
	run(w, 3, 20);
	run(w, CGROUP_ID_IDLE, 300);
	add(w, 3, 1, CLOCK, (struct count){ 1500000000, 1, 1, 0, 0 });
	add(w, CGROUP_ID_UNCORE, 1, READS, (struct count){ 9, 1, 1, 0, 0 });
	pass(w, 1);
	run(w, 3, 20);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/'", 41));
	expect(w, 1, CYCLES_OF("cgroup='/a/b'", 40));
	expect(w, 1, "\ncgperf_cpu_seconds_total{cgroup='/a'} 1.500000000\n");
	expect(w, 1, "\ncgperf_idle_events_total{event='cycles'} 300\n");
	expect(w, 1, "\ncgperf_lost_events_total{event='cycles'} 0\n");
	expect(w, 1, "\ncgperf_uncore_events_total{place='S1',event='imc/reads'} 4.5\n");
	expect(w, 1, "\ncgperf_event_supported{event='absent'} 0\n");
	expect(w, 3, "\ncgperf_events_total");
	expect(w, 0, "coverage");
}

static void a_path_made_again_goes_on_counting(void **state)
{
	struct world *w = *state;

	label(make(w, 2, ROOT, "a"), LABEL_IMAGE, "web", true);
	run(w, 2, 10);
	pass(w, 1);
	run(w, 2, 1);
	cgroup_tree_remove(w->feed.tree, 2, w->now);
	label(make(w, 3, ROOT, "a"), LABEL_IMAGE, NULL, false);
	run(w, 3, 200);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a',image='web'", 211));
	expect(w, 1, "cgperf_events_total{cgroup='/a'");

	/* Even one that does not run keeps the total from expiring. */
	cgroup_tree_remove(w->feed.tree, 3, w->now);
	label(make(w, 4, ROOT, "a"), LABEL_IMAGE, "web", true);
	pass(w, 10);
	expect(w, 1, CYCLES_OF("cgroup='/a',image='web'", 211));
}

static void a_removed_cgroup_lingers_and_its_parent_keeps_its_counts(void **state)
{
	struct world *w = *state;

	make(w, 2, ROOT, "a");
	run(w, 2, 7);
	cgroup_tree_remove(w->feed.tree, 2, w->now);
	pass(w, 4);
	expect(w, 1, CYCLES_OF("cgroup='/a'", 7));
	assert_null(cgroup_tree_find(w->feed.tree, 2));
	pass(w, 1);
	expect(w, 0, "cgroup='/a'");
	expect(w, 1, CYCLES_OF("cgroup='/'", 7));
}

static void a_late_name_replaces_the_series(void **state)
{
	struct world *w = *state;
	struct cgroup *cgroup = make(w, 2, ROOT, "a");

	label(cgroup, LABEL_CONTAINER, "0123abcd", false);
	run(w, 2, 7);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a',container='0123abcd'", 7));
	label(cgroup, LABEL_CONTAINER, "web", true);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a',container='web'", 7));
	expect(w, 0, "0123abcd");
	label(cgroup, LABEL_CONTAINER, "revised", true);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a',container='revised'", 7));
}

static void what_was_not_counted_is_left_out(void **state)
{
	struct world *w = *state;

	add(w, ROOT, 0, CYCLES, (struct count){ 0, 10, 0, 10, 0 });
	pass(w, 1);
	expect(w, 0, "\ncgperf_events_total");
	expect(w, 1, "\ncgperf_event_coverage_ratio{cgroup='/',event='cycles'} 0\n");
	add(w, ROOT, 0, CYCLES, (struct count){ 100, 10, 5, 0, 0 });
	cpuset_add(&w->tally->cpus[CYCLES].failed, 1);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/'", 100));
	expect(w, 1, "\ncgperf_event_coverage_ratio{cgroup='/',event='cycles'} 0.25\n");
	expect(w, 1, "\ncgperf_event_failed_cpus{event='cycles'} 1\n");
	add(w, ROOT, 0, CYCLES, (struct count){ 1, 10, 8, 0, 0 });
	pass(w, 2);
	expect(w, 1, "\ncgperf_event_coverage_ratio{cgroup='/',event='cycles'} 0.8\n");
}

static void past_the_cap_the_living_come_first(void **state)
{
	struct world *w = *state;

	w->setup.max_series = 7; /* three cgroups of two series */
	totals_configure(&w->totals, &w->setup, w->now);
	make(w, 2, ROOT, "a");
	make(w, 3, 2, "dead");
	run(w, 3, 1);
	cgroup_tree_remove(w->feed.tree, 3, w->now);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a/dead'", 1));
	expect(w, 1, "\ncgperf_folds_total 0\n");
	make(w, 4, 2, "first");
	make(w, 5, 2, "second");
	run(w, 5, 300);
	run(w, 4, 20);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a/first'", 20));
	expect(w, 1, CYCLES_OF("cgroup='/a'", 321));
	expect(w, 3, "\ncgperf_events_total");
	expect(w, 1, "\ncgperf_folds_total 1\n");
	expect(w, 1, "\ncgperf_series 6\n");

	w->setup.max_series = 4;
	totals_configure(&w->totals, &w->setup, w->now);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a'", 321));
	expect(w, 2, "\ncgperf_events_total");
}

static void labels_that_are_too_long_fold(void **state)
{
	struct world *w = *state;
	char name[SERIES_MAX_LABEL_BYTES] = "";
	size_t fits = SERIES_MAX_LABEL_BYTES - strlen("cgroup=\"/\"");

	memset(name, 'x', fits);
	make(w, 2, ROOT, name);
	name[fits] = 'y';
	make(w, 3, ROOT, name);
	run(w, 2, 1);
	run(w, 3, 20);
	pass(w, 1);
	expect(w, 1, "xx',event='cycles'} 1\n");
	expect(w, 0, "xy'");
	expect(w, 1, CYCLES_OF("cgroup='/'", 21));
	expect(w, 1, "\ncgperf_folds_total 1\n");
}

static void groups_count_nothing_twice(void **state)
{
	struct world *w = *state;

	w->setup.rows.shape = (struct shape){ .grouped = true, .group_by = LABEL_NAMESPACE };
	w->setup.max_series = 4;
	totals_configure(&w->totals, &w->setup, w->now);
	label(make(w, 2, ROOT, "pod"), LABEL_NAMESPACE, "shop", true);
	label(make(w, 3, 2, "web"), LABEL_NAMESPACE, "shop", true);
	label(make(w, 4, ROOT, "late"), LABEL_NAMESPACE, "other", true);
	run(w, ROOT, 1);
	run(w, 2, 20);
	run(w, 3, 300);
	run(w, 4, 4000);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("namespace='shop'", 320));
	expect(w, 1, CYCLES_OF("namespace='[folded]'", 4000));
	expect(w, 1, "\ncgperf_events_total{event='cycles'} 1\n");
	cgroup_tree_remove(w->feed.tree, 3, w->now);
	pass(w, 10);
	expect(w, 1, CYCLES_OF("namespace='shop'", 320));
}

static void pods_of_one_name_are_two_groups(void **state)
{
	struct world *w = *state;

	w->setup.rows.shape = (struct shape){ .grouped = true, .group_by = LABEL_POD };
	totals_configure(&w->totals, &w->setup, w->now);
	for (int id = 2; id <= 3; id++) {
		struct cgroup *pod = make(w, id, ROOT, id == 2 ? "x" : "y");

		label(pod, LABEL_POD, "db", true);
		label(pod, LABEL_NAMESPACE, pod->name, true);
		run(w, id, id);
	}
	pass(w, 1);
	expect(w, 1, CYCLES_OF("pod='db',namespace='x'", 2));
	expect(w, 1, CYCLES_OF("pod='db',namespace='y'", 3));
}

static void a_selection_narrows_what_is_exported(void **state)
{
	struct world *w = *state;
	struct selection_request request = { 0 };
	struct error err;

	make(w, 2, ROOT, "a");
	make(w, 3, 2, "b");
	make(w, 4, 3, "c");
	make(w, 5, ROOT, "asleep");
	run(w, 4, 5);
	pass(w, 1);
	strings_add(&request.paths, "/a");
	strings_add(&request.paths, "/asleep");
	assert_int_equal(
		selection_new(&request, NULL, w->feed.tree, NULL, &w->setup.rows.selection, &err),
		0);
	w->setup.rows.shape = (struct shape){ .has_depth = true, .depth = 1 };
	totals_configure(&w->totals, &w->setup, w->now);
	run(w, 4, 5);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a'", 10));
	expect(w, 1, CYCLES_OF("cgroup='/a/b'", 10));
	expect(w, 1, CYCLES_OF("cgroup='/asleep'", 0));
	expect(w, 3, "\ncgperf_events_total");
	selection_request_free(&request);
}

static void places_and_cadvisor_names(void **state)
{
	struct world *w = *state;
	struct cgroup *web = make(w, 2, ROOT, "web");

	w->setup.places = PLACE_CPU;
	w->setup.schemas = SCHEMA_CGPERF | SCHEMA_CADVISOR;
	totals_configure(&w->totals, &w->setup, w->now);
	label(web, LABEL_KIND, "container", true);
	label(web, LABEL_CONTAINER, "web", true);
	label(make(w, 3, 2, "sub"), LABEL_CONTAINER, "web", true);
	add(w, 3, 1, CYCLES, (struct count){ 8, 1, 1, 0, 0 });
	add(w, CGROUP_ID_UNCORE, 1, READS, (struct count){ 9, 2, 1, 0, 0 });
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/',place='CPU1'", 8));
	expect(w, 0, "cgroup='/web',place='CPU0'");
	expect(w, 1, "_perf_events_total{id='/web',name='web',cpu='1',event='cycles'} 8\n");
	expect(w, 1, "_perf_events_scaling_ratio{id='/web/sub',cpu='1',event='cycles'} 1\n");
	expect(w, 1, "_uncore_events_total{id='/',socket='1',event='imc/reads',pmu='imc'} 9\n");
	expect(w, 1, "_scaling_ratio{id='/',socket='1',event='imc/reads',pmu='imc'} 0.5\n");
}

static void doubt_has_series_where_there_is_some(void **state)
{
	struct world *w = *state;

	make(w, 2, ROOT, "quiet");
	make(w, 3, ROOT, "exact");
	run(w, 3, 7);
	add(w, 2, 0, CYCLES, (struct count){ 5000, 10, 10, 0, 4900 });
	add(w, CGROUP_ID_IDLE, 0, CLOCK, (struct count){ 9, 9, 9, 0, NS_PER_MS });
	pass(w, 2);
	expect(w, 1, CYCLES_OF("cgroup='/quiet'", 5000));
	expect(w, 1, "\ncgperf_events_doubt_total{cgroup='/quiet',event='cycles'} 4900\n");
	expect(w, 1, "\ncgperf_events_doubt_total{cgroup='/',event='cycles'} 4900\n");
	expect(w, 2, "\ncgperf_events_doubt_total");
	expect(w, 1, "\ncgperf_idle_cpu_doubt_seconds_total 0.001000000\n");
	expect(w, 0, "\ncgperf_cpu_doubt_seconds_total");
}

static void a_level_is_its_last_reading_and_not_a_sum(void **state)
{
	struct world *w = *state;

	w->columns[CYCLES] = (struct column){
		.name = "memory-usage", .scale = 1, .kind = COLUMN_CGROUP_FILE, .merge = MERGE_LEVEL
	};
	totals_configure(&w->totals, &w->setup, w->now);
	make(w, 2, ROOT, "a");
	add(w, 2, 0, CYCLES, (struct count){ 8192, w->now, w->now, 0, 0 });
	pass(w, 1);
	add(w, 2, 0, CYCLES, (struct count){ 4096, w->now, w->now, 0, 0 });
	pass(w, 10);
	expect(w, 1, "\ncgperf_level{cgroup='/a',event='memory-usage'} 4096\n");
	expect(w, 0, "\ncgperf_events_total");
}

/* The uncore column makes way for one from cgroup files. */
static void use_file(struct world *w, char *name, enum merge_rule merge)
{
	w->columns[READS] = (struct column){ name, .scale = 1, .kind = COLUMN_CGROUP_FILE,
					     .merge = merge, .optional = true };
	totals_configure(&w->totals, &w->setup, w->now);
}

/* As the collector does for a cgroup that did not run. Without `read`, it has no such file. */
static void hold(struct world *w, uint64_t id, uint64_t bytes, bool read)
{
	tally_cell(w->tally, cgroup_tree_find(w->feed.tree, id), 0)->counts[READS] =
		(struct count){ bytes, .enabled = w->now, .running = read ? w->now : 0 };
}

static void a_sleeping_container_has_its_levels_until_it_is_removed(void **state)
{
	struct world *w = *state;

	use_file(w, "memory-usage", MERGE_LEVEL);
	make(w, 2, ROOT, "asleep");
	make(w, 3, ROOT, "unreadable");
	make(w, 4, ROOT, "empty");
	make(w, 5, ROOT, "unseen");
	hold(w, 2, 100 << 20, true);
	hold(w, 3, 0, false);
	tally_cell(w->tally, cgroup_tree_find(w->feed.tree, 4), 0);
	pass(w, 10);
	expect(w, 1, "\ncgperf_level{cgroup='/asleep',event='memory-usage'} 104857600\n");
	expect(w, 1, CYCLES_OF("cgroup='/asleep'", 0));
	expect(w, 2, "\ncgperf_events_total");

	cgroup_tree_remove(w->feed.tree, 2, w->now);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/asleep'", 0));
	expect(w, 0, "\ncgperf_level");
}

static void a_sleeping_group_has_its_levels_and_a_place_has_none(void **state)
{
	struct world *w = *state;

	w->setup.rows.shape = (struct shape){ .grouped = true, .group_by = LABEL_POD };
	use_file(w, "memory-usage", MERGE_LEVEL);
	label(make(w, 2, ROOT, "a"), LABEL_POD, "db", true);
	label(make(w, 3, ROOT, "b"), LABEL_POD, "nothing", true);
	hold(w, 2, 4096, true);
	hold(w, 3, 0, false);
	pass(w, 1);
	expect(w, 1, "\ncgperf_level{pod='db',event='memory-usage'} 4096\n");
	expect(w, 0, "pod='nothing'");

	w->setup.rows.shape = (struct shape){ 0 };
	w->setup.places = PLACE_CPU;
	totals_configure(&w->totals, &w->setup, w->now);
	hold(w, 2, 4096, true);
	pass(w, 1);
	expect(w, 0, "cgroup='/a'");
}

static void past_the_cap_sleepers_make_way(void **state)
{
	struct world *w = *state;

	w->setup.max_series = 9; /* three cgroups of three series */
	use_file(w, "memory-usage", MERGE_LEVEL);
	for (int second = 0; second < 3; second++) {
		for (int id = 2; id <= 4; id++) {
			if (!second)
				make(w, id, ROOT, (char[]){ (char)('0' + id), 0 });
			hold(w, id, 4096, true);
		}
		run(w, second == 1 ? 4 : ROOT, 7);
		pass(w, 1);
	}
	expect(w, 1, CYCLES_OF("cgroup='/2'", 0));
	expect(w, 1, CYCLES_OF("cgroup='/4'", 7));
	expect(w, 0, "cgroup='/3'");
	expect(w, 1, "\ncgperf_folds_total 2\n");
}

static void a_count_from_a_file_has_a_series_while_it_is_0(void **state)
{
	struct world *w = *state;

	use_file(w, "throttled-time", MERGE_SUBTREE);
	make(w, 2, ROOT, "a");
	add(w, 2, 0, READS, (struct count){ 0, 10, 10, 0, 0 });
	run(w, 2, 1);
	pass(w, 1);
	expect(w, 1, "\ncgperf_events_total{cgroup='/a',event='throttled-time'} 0\n");
	expect(w, 0, "{cgroup='/',event='throttled-time'}");
}

static void the_labels_of_a_target_are_always_there(void **state)
{
	struct world *w = *state;

	w->keep_empty_labels = true;
	w->setup.schemas = SCHEMA_CGPERF | SCHEMA_CADVISOR;
	totals_configure(&w->totals, &w->setup, w->now);
	label(make(w, 2, ROOT, "\\\",pod="), LABEL_CONTAINER, "web", true);
	run(w, 2, 1);
	add(w, CGROUP_ID_UNCORE, 1, READS, (struct count){ 9, 1, 1, 0, 0 });
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/',namespace='',pod='',container=''", 1));
	expect(w, 1, CYCLES_OF("cgroup='/\\\\\\',pod=',container='web',namespace='',pod=''", 1));
	expect(w, 1,
	       "_perf_events_total{id='/',namespace='',pod='',container='',event='cycles'} 1");
	expect(w, 1, "_idle_cpu_seconds_total{namespace='',pod='',container=''} 0");
	expect(w, 2, "_uncore_events_total{namespace='',pod='',container='',");
}

/* After the value comes the time of the scraper's previous page, and a millisecond. */
static void each_scraper_first_gets_a_new_counter_as_it_was_before(void **state)
{
	struct world *w = *state;

	for (int i = 0; i < 2; i++) {
		w->scraper = &w->scrapers[i];
		run(w, ROOT, 5);
		pass(w, 1);
	}
	expect(w, 1, CYCLES_OF("cgroup='/'", 10));
	make(w, 2, ROOT, "a");
	add(w, 2, 0, CYCLES, (struct count){ 7, 10, 10, 0, 3 });
	w->scraper = NULL;
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a'", 7));

	w->scraper = &w->scrapers[0];
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/'", 17));
	expect(w, 1, CYCLES_OF("cgroup='/a'", 0 2001));
	expect(w, 1, "_doubt_total{cgroup='/',event='cycles'} 0 2001\n");
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a'", 7));
	expect(w, 0, "001\n");
	w->scraper = &w->scrapers[1];
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a'", 0 3001));
}

static void a_counter_that_is_renamed_or_returns_loses_nothing(void **state)
{
	struct world *w = *state;
	struct cgroup *cgroup = make(w, 2, ROOT, "a");

	w->scraper = w->scrapers;
	label(cgroup, LABEL_CONTAINER, "0123abcd", false);
	run(w, 2, 7);
	pass(w, 1);
	label(cgroup, LABEL_CONTAINER, "web", true);
	run(w, 2, 20);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a',container='web'", 7 2001));
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a',container='web'", 27));

	cgroup_tree_remove(w->feed.tree, 2, w->now);
	w->scraper = NULL;
	pass(w, 10);
	label(make(w, 3, ROOT, "a"), LABEL_CONTAINER, "web", true);
	run(w, 3, 300);
	w->scraper = w->scrapers;
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/a',container='web'", 0 4001));
}

static void an_old_total_is_never_given_as_new(void **state)
{
	struct world *w = *state;

	w->scraper = w->scrapers;
	run(w, ROOT, 7);
	pass(w, 1);
	w->setup.schemas = SCHEMA_CGPERF | SCHEMA_CADVISOR;
	totals_configure(&w->totals, &w->setup, w->now);
	pass(w, 1);
	expect(w, 1, "_perf_events_total{id='/',event='cycles'} 7\n");

	w->columns[CYCLES].unsupported = "for now";
	pass(w, 1);
	expect(w, 0, "\ncgperf_events_total");
	w->columns[CYCLES].unsupported = NULL;
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/'", 7));

	make(w, 2, ROOT, "a");
	run(w, 2, 20);
	pass(w, 3600);
	expect(w, 1, CYCLES_OF("cgroup='/a'", 20));
}

/* Series are evicted while others, or their own successors, get new places. Run it under ASan. */
static void churn_at_the_cap_keeps_the_series_whole(void **state)
{
	struct world *w = *state;
	uint64_t ids[4] = { 0 }, next_id = 2;
	unsigned int random = 1;

	w->setup.places = PLACE_CPU;
	w->setup.max_series = 10;
	totals_configure(&w->totals, &w->setup, w->now);
	for (int second = 0; second < 500; second++) {
		size_t open_places = 0;

		for (int step = rand_r(&random) % 4; step; step--) {
			int which = rand_r(&random) % 4;

			if (!ids[which])
				make(w, ids[which] = next_id++, ROOT,
				     (char[]){ (char)('a' + which), 0 });
			add(w, ids[which], rand_r(&random) % 2, CYCLES,
			    (struct count){ 1, 1, 1, 0, 0 });
			if (rand_r(&random) % 2)
				continue;
			cgroup_tree_remove(w->feed.tree, ids[which], w->now);
			ids[which] = 0;
		}
		pass(w, 1);
		series_each(series, &w->totals)
			open_places += series->open_places;
		assert_int_equal(open_places, w->totals.open_places);
		assert_true(totals_series_count(&w->totals) <= w->setup.max_series);
	}
	assert_true(w->totals.folds > 0);
}

static void a_burst_of_cgroups_leaves_no_large_table(void **state)
{
	enum { BURST = 5000 };
	struct world *w = *state;
	char name[16];

	w->setup.max_series = (size_t)100 * BURST;
	totals_configure(&w->totals, &w->setup, w->now);
	for (int id = 2; id < BURST; id++) {
		snprintf(name, sizeof(name), "job%d", id);
		make(w, id, ROOT, name);
		run(w, id, 20);
	}
	pass(w, 1);
	assert_true(w->totals.series->hh.tbl->num_buckets > BURST / 2);
	for (int id = 3; id < BURST; id++)
		cgroup_tree_remove(w->feed.tree, id, w->now);
	pass(w, 1);
	pass(w, 3600);
	assert_true(w->totals.series->hh.tbl->num_buckets < 100);
	run(w, 2, 20);
	pass(w, 1);
	expect(w, 1, CYCLES_OF("cgroup='/job2'", 40));
}

#define WORLD_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(totals_include_descendants_and_nothing_else),
		WORLD_TEST(a_path_made_again_goes_on_counting),
		WORLD_TEST(a_removed_cgroup_lingers_and_its_parent_keeps_its_counts),
		WORLD_TEST(a_late_name_replaces_the_series),
		WORLD_TEST(what_was_not_counted_is_left_out),
		WORLD_TEST(past_the_cap_the_living_come_first),
		WORLD_TEST(a_burst_of_cgroups_leaves_no_large_table),
		WORLD_TEST(labels_that_are_too_long_fold),
		WORLD_TEST(groups_count_nothing_twice),
		WORLD_TEST(pods_of_one_name_are_two_groups),
		WORLD_TEST(a_selection_narrows_what_is_exported),
		WORLD_TEST(places_and_cadvisor_names),
		WORLD_TEST(doubt_has_series_where_there_is_some),
		WORLD_TEST(a_level_is_its_last_reading_and_not_a_sum),
		WORLD_TEST(a_sleeping_container_has_its_levels_until_it_is_removed),
		WORLD_TEST(a_sleeping_group_has_its_levels_and_a_place_has_none),
		WORLD_TEST(past_the_cap_sleepers_make_way),
		WORLD_TEST(a_count_from_a_file_has_a_series_while_it_is_0),
		WORLD_TEST(the_labels_of_a_target_are_always_there),
		WORLD_TEST(each_scraper_first_gets_a_new_counter_as_it_was_before),
		WORLD_TEST(a_counter_that_is_renamed_or_returns_loses_nothing),
		WORLD_TEST(an_old_total_is_never_given_as_new),
		WORLD_TEST(churn_at_the_cap_keeps_the_series_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
