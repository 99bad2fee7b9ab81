/*
 * stat, top and serve get the same random tallies, selections and groupings, and must give the same
 * values and statuses. The counts of counters are also checked against a sum over the row's
 * members.
 */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "rows/report.h"
#include "rows/row_key.h"
#include "serve/update.h"
#include "top/view.h"
#include "unit/unit.h"

enum { SEEDS = 400, CPUS = 4, MOST_CGROUPS = 30, ROOT = 1 };
enum { CLOCK, CYCLES, THROTTLED, PRESSURE, MEMORY, DURATION, COLUMNS };

struct world {
	struct feed feed;
	unsigned int random;
	struct cpu_location cpus[CPUS];
	struct topology topology;
	struct columns columns;
	struct plan_request asked;
	struct plan plan;
	struct report_request request;
	enum place_kind places;
	struct tally *tally; /* per CPU */
	uint64_t cgroups;
};

/* How many figures of each status were compared, over all seeds. */
struct seen {
	size_t statuses[STATUS_NOT_SUPPORTED + 1], doubts, groups;
};

static unsigned int below(struct world *w, unsigned int limit)
{
	return rand_r(&w->random) % limit;
}

static int read_tally(struct feed *feed, enum feed_wait wait, struct tally *tally,
		      struct error *err)
{
	(void)wait, (void)err;
	tally_merge(tally, ((struct world *)feed)->tally);
	return 0;
}

static void make_plan(struct world *w)
{
	static const struct column columns[COLUMNS] = {
		{ "cpu-clock", "ns", .role = ROLE_CLOCK },
		{ "cycles", "", .role = ROLE_CYCLES },
		{ "throttled-time", "ns", .kind = COLUMN_CGROUP_FILE, .merge = MERGE_SUBTREE },
		{ "cpu-pressure", "ns", .kind = COLUMN_CGROUP_FILE, .merge = MERGE_SUBTREE,
		  .overlaps = true },
		{ "memory-usage", "B", .kind = COLUMN_CGROUP_FILE, .merge = MERGE_LEVEL },
		{ "duration_time", "ns", .kind = COLUMN_DURATION },
	};
	const struct plan_target target = { .paths = &HOST_PATHS_DEFAULT,
					    .topology = &w->topology };
	struct error err;

	w->topology = (struct topology){ CPUS, { { 15 } }, { { 15 } }, w->cpus };
	for (int cpu = 0; cpu < CPUS; cpu++)
		w->cpus[cpu].socket = cpu / 2;
	for (int i = 0; i < COLUMNS; i++) {
		struct column *column = vec_add(&w->columns);

		*column = columns[i];
		column->name = xstrdup(column->name);
		column->unit = xstrdup(column->unit);
		column->scale = column->listed = 1;
	}
	w->asked.with_defaults = true;
	strings_add(&w->asked.metrics, "ghz,throttled,cpu_pressure");
	if (plan_over_columns(&w->plan, &w->asked, &target, &w->columns, &err))
		fail_msg("%s", err.text);
}

/* A cgroup has its parent's labels, except those that it sets anew. */
static void make_tree(struct world *w)
{
	static const enum label used[] = { LABEL_NAMESPACE, LABEL_POD, LABEL_CONTAINER };

	w->cgroups = 2 + below(w, MOST_CGROUPS);
	for (uint64_t id = ROOT + 1; id <= w->cgroups; id++) {
		struct cgroup *cgroup;
		char name[24];

		snprintf(name, sizeof(name), "c%d", (int)id);
		cgroup = cgroup_tree_add(w->feed.tree, id, ROOT + below(w, id - 1), name);
		cgroup->labels = xcalloc(1, sizeof(*cgroup->labels));
		cgroup->labels->settled = true;
		for (size_t i = 0; i < ARRAY_SIZE(used); i++)
			labels_set(cgroup->labels, &cgroup->labels->value[used[i]],
				   below(w, 4)
					   ? namer_labels(NULL, cgroup->parent, 0)->value[used[i]]
					   : (char[]){ (char)('a' + below(w, 3)), 0 });
	}
}

static struct count random_count(struct world *w, uint64_t ns)
{
	uint64_t running = below(w, 4) ? ns : ns * below(w, 3) / 3,
		 value = running ? below(w, 1000000) : 0;

	return (struct count){ value, ns, running, running ? 0 : ns,
			       below(w, 8) ? 0 : below(w, 20000) };
}

static void make_tally(struct world *w)
{
	const uint64_t end_ns = 2 * NS_PER_SEC;

	w->tally = tally_new(&w->columns, PLACE_CPU, &w->topology);
	tally_add_span(w->tally, end_ns - NS_PER_SEC, end_ns);
	w->tally->cpus[CLOCK].counted = w->tally->cpus[CYCLES].counted = w->topology.online;
	if (!below(w, 5))
		cpuset_add(&w->tally->cpus[CYCLES].failed, (int)below(w, CPUS));
	for (unsigned int left = below(w, 40); left; left--) {
		uint64_t id = below(w, 10) ? ROOT + below(w, w->cgroups) : CGROUP_ID_IDLE,
			 ns = 3 + below(w, 1000000);
		struct count *counts = tally_counts(w->tally, cgroup_tree_find(w->feed.tree, id),
						    (int)below(w, CPUS));
		struct count cycles = random_count(w, ns);

		count_add(&counts[CLOCK], &(struct count){ ns, ns, ns, 0, 0 });
		count_add(&counts[CYCLES], &cycles);
	}
	cgroup_each(cgroup, w->feed.tree) {
		struct count *counts;

		if (!cgroup_is_real(cgroup) || !below(w, 6))
			continue;
		counts = tally_cell(w->tally, cgroup, 0)->counts;
		counts[THROTTLED] = random_count(w, NS_PER_SEC);
		counts[PRESSURE] = random_count(w, NS_PER_SEC);
		counts[MEMORY] = (struct count){ below(w, 1000000), end_ns, end_ns, 0, 0 };
	}
}

static void make_request(struct world *w)
{
	static const enum label groupings[] = { LABEL_NAMESPACE, LABEL_POD, LABEL_CONTAINER };
	static const enum place_kind places[] = { PLACE_ALL, PLACE_ALL, PLACE_SOCKET, PLACE_CPU };
	struct selection_request wanted = { 0 };
	struct error err;

	w->request = (struct report_request){ .plan = &w->plan, .feed = &w->feed };
	w->places = places[below(w, ARRAY_SIZE(places))];
	w->request.shape.with_sleepers = true;
	w->request.shape.grouped = below(w, 2);
	w->request.shape.group_by = groupings[below(w, ARRAY_SIZE(groupings))];
	w->request.shape.has_depth = !w->request.shape.grouped;
	w->request.shape.depth = (int)below(w, 6);
	for (unsigned int left = below(w, 2) * below(w, 4); left; left--)
		strings_add(&wanted.paths,
			    cgroup_tree_find(w->feed.tree, ROOT + below(w, w->cgroups))->path);
	if (!below(w, 4))
		strings_add(&wanted.labels[LABEL_NAMESPACE], "a");
	if (!selection_request_empty(&wanted))
		assert_int_equal(selection_new(&wanted, NULL, w->feed.tree, NULL,
					       &w->request.selection, &err),
				 0);
	selection_request_free(&wanted);
}

static void assert_same(const struct figure *a, const struct figure *b)
{
	assert_int_equal(a->status, b->status);
	assert_true(a->value == b->value || (isnan(a->value) && isnan(b->value)));
	assert_true(a->doubt == b->doubt && a->coverage == b->coverage);
}

static void check_sum(struct world *w, struct tally *tally, const struct row *row)
{
	struct count sum = { 0 };

	cell_each(cell, tally)
		if (&tally->places.list.at[cell->key.place] == row->place &&
		    row_covers(&w->request, row->anchor, cell->key.cgroup))
			count_add(&sum, &cell->counts[CYCLES]);
	if (status_has_value(row->figures[CYCLES].status)) {
		assert_int_equal(row->figures[CYCLES].count, sum.value);
		assert_int_equal(row->figures[CYCLES].doubt, sum.doubt);
	}
}

static void check_top(struct world *w, struct view *view, const struct row *row, size_t figures)
{
	size_t found = 0;

	vec_each(theirs, &view->report.rows) {
		if (!row_has_anchor(&w->request, theirs, row->anchor) ||
		    strcmp(theirs->place->name, row->place->name) != 0)
			continue;
		report_fill(&view->report, theirs);
		for (size_t i = 0; i < figures; i++)
			assert_same(&theirs->figures[i], &row->figures[i]);
		found++;
	}
	assert_int_equal(found, 1);
}

/* A sparkline's point is the same row once more, made alone. */
static void check_sparkline(struct view *view, const struct report *report, const struct row *row)
{
	struct sparklines *recent = &view->timeline.recent;

	sparklines_evaluate(recent, &view->request, &view->fields, row->anchor);
	vec_each(field, &view->fields) {
		double point = recent->steps.at[0].values[field - view->fields.at],
		       value = field_value(field, report, row);

		assert_true(point == value || (isnan(point) && isnan(value)));
	}
}

static bool has_anything(const struct row *row)
{
	return row->figures[CLOCK].value > 0 || row->figures[THROTTLED].value > 0 ||
	       row->figures[PRESSURE].value > 0 || status_has_value(row->figures[MEMORY].status);
}

/* Returns whether the row is exported, which it need not be if it has nothing. */
static bool check_serve(struct world *w, const struct totals *totals, const struct report *report,
			const struct row *row)
{
	char *name = row->cgroup ? xstrdup(row->name)
				 : series_spell_group(&row->labels, w->request.shape.group_by);
	const struct series *series = NULL;
	struct count recent[COLUMNS];
	struct figure_source source;
	size_t place = 0;

	if (cgroup_is_real(row->anchor))
		HASH_FIND_STR(totals->series, name, series);
	else
		series = totals->fixed[CGROUP_ID_IDLE - row->anchor->id];
	free(name);
	while (strcmp(totals->places.at[place].place.name, row->place->name) != 0)
		place++;
	if (!series || !series_is_open(series, place)) {
		assert_true(cgroup_is_real(row->anchor) && !has_anything(row));
		return false;
	}
	source = totals_recent(totals, series, place, recent);
	for (size_t i = 0; i < report->events + report->metrics; i++) {
		struct figure figure = figure_of_heading(&source, &report->headings[i]);

		assert_same(&figure, &row->figures[i]);
	}
	return true;
}

static void compare(struct world *w, struct seen *seen)
{
	struct tally *tally = tally_new(&w->columns, w->places, &w->topology);
	struct totals totals = { 0 };
	size_t real_rows = 0;
	struct report report;
	struct view view;

	read_tally(&w->feed, FEED_NO_WAIT, tally, NULL);
	report_build(&report, &w->request, tally);
	view_init(&view, &(struct view_setup){ w->request, &w->asked, w->places,
					       .interval_ns = NS_PER_SEC, .tree = true });
	assert_int_equal(timeline_read(&view.timeline, NULL), 0);
	view_update(&view);
	totals_configure(&totals,
			 &(struct totals_setup){ w->request, w->places, SCHEMA_CGPERF, 100000,
						 .window_ns = 9 * NS_PER_SEC },
			 1);
	totals_add(&totals, w->tally);
	totals_update(&totals, 1);

	vec_each(row, &report.rows) {
		check_sum(w, tally, row);
		check_top(w, &view, row, report.events + report.metrics);
		if (w->places == PLACE_ALL)
			check_sparkline(&view, &report, row);
		real_rows += check_serve(w, &totals, &report, row) && cgroup_is_real(row->anchor);
		seen->groups += !row->cgroup;
		for (size_t i = 0; i < report.events + report.metrics; i++) {
			seen->statuses[row->figures[i].status]++;
			seen->doubts += row->figures[i].doubt > 0;
		}
	}
	assert_int_equal(view.report.rows.len, report.rows.len);
	assert_int_equal(totals.open_places, real_rows);
	totals_free(&totals);
	view_free(&view);
	report_free(&report);
	tally_free(tally);
}

TEST(stat_top_and_serve_agree)
{
	struct world w = { 0 };
	struct seen seen = { 0 };

	make_plan(&w);
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		w.random = seed;
		w.feed = (struct feed){ &w.columns, &w.topology, cgroup_tree_new(ROOT),
					.read = read_tally };
		make_tree(&w);
		make_tally(&w);
		make_request(&w);
		compare(&w, &seen);
		selection_free(w.request.selection);
		tally_free(w.tally);
		cgroup_tree_free(w.feed.tree);
	}
	for (size_t status = 0; status < ARRAY_SIZE(seen.statuses); status++)
		assert_true(seen.statuses[status] > SEEDS);
	assert_true(seen.doubts > SEEDS && seen.groups > SEEDS);
	plan_free(&w.plan);
	plan_request_free(&w.asked);
	columns_free(&w.columns);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(stat_top_and_serve_agree) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
