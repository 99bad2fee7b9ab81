#include "rows/report.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "rows/causes.h"
#include "rows/choose.h"
#include "rows/culprits.h"
#include "rows/figures.h"
#include "rows/members.h"
#include "rows/order.h"
#include "rows/row_key.h"
#include "rows/subtrees.h"
#include "rows/task_rows.h"

int report_check(const struct report_request *request, struct error *err)
{
	struct nearest nearest = { .typed = request->shape.sort };
	struct report report = { 0 };
	int ret = 0;

	if (!nearest.typed || order_key_named(request->plan, nearest.typed) != KEY_CPU_TIME)
		return 0;
	headings_fill(&report, request->plan);
	if (headings_find(&report, nearest.typed) < 0) {
		nearest_offer(&nearest, "name");
		for (size_t i = 0; i < report.events + report.metrics; i++)
			nearest_offer(&nearest, report.headings[i].name);
		ret = error_usage(err, "--sort: '%s' is not being counted; %s", nearest.typed,
				  nearest_hint(&nearest, "", "give the title of a column").text);
	}
	report_free(&report);
	return ret;
}

static void prepare_with_ancestors(struct feed *feed, struct cgroup *cgroup)
{
	if (cgroup->parent)
		prepare_with_ancestors(feed, cgroup->parent);
	feed_read_files(feed, NULL, cgroup);
}

void report_prepare(const struct report_request *request)
{
	if (!request->feed->read_files)
		return;
	if (request->selection)
		selection_update(request->selection, 0);
	cgroup_each(cgroup, request->feed->tree)
		if (member_is_selected(request, cgroup))
			prepare_with_ancestors(request->feed, cgroup);
}

static int place_for(struct tally *tally, size_t column, int cpu)
{
	return tally->columns->at[column].kind == COLUMN_UNCORE
		       ? places_of_uncore_cpu(&tally->places, cpu)
		       : places_of_cpu(&tally->places, cpu);
}

static bool is_file_partial(const struct feed *feed, const struct tally *tally, size_t column)
{
	enum merge_rule merge = tally->columns->at[column].merge;

	return merge != MERGE_LEVEL && (cpuset_count(&tally->cpus[column].failed) ||
					(feed->omits_cpus && merge != MERGE_MAX));
}

/* Cgroup files have no CPUs of their own, and count as having one in the place "all". */
static struct aggregate *survey_places(const struct feed *feed, struct tally *tally)
{
	size_t columns = tally->columns->len;
	bool files = tally->places.kind == PLACE_ALL && tally->end_ns &&
		     columns_have_files(tally->columns);
	int all = files ? places_of_cpu(&tally->places,
					cpuset_next(&tally->places.topology->known, 0))
			: 0;
	struct aggregate *cpus;

	/* Looking a CPU up adds its place, so all are looked up before the places are counted. */
	for (size_t i = 0; i < columns; i++) {
		cpuset_each(cpu, &tally->cpus[i].counted)
			place_for(tally, i, cpu);
		cpuset_each(cpu, &tally->cpus[i].failed)
			place_for(tally, i, cpu);
	}
	cpus = xcalloc(tally->places.list.len * columns, sizeof(*cpus));
	for (size_t i = 0; i < columns; i++) {
		if (tally->columns->at[i].kind == COLUMN_CGROUP_FILE) {
			if (files)
				cpus[all * columns + i] = (struct aggregate){
					.cpus = 1, .failed = is_file_partial(feed, tally, i)
				};
			continue;
		}
		cpuset_each(cpu, &tally->cpus[i].counted)
			cpus[place_for(tally, i, cpu) * columns + i].cpus++;
		cpuset_each(cpu, &tally->cpus[i].failed)
			cpus[place_for(tally, i, cpu) * columns + i].failed = true;
	}
	return cpus;
}

/* The most CPUs that went into any column of this kind. */
static int cpus_of_place(const struct report *report, size_t place, enum column_kind kind)
{
	const struct columns *columns = report->tally->columns;
	int most = 0;

	for (size_t i = 0; i < columns->len; i++)
		if (columns->at[i].kind == kind)
			most = MAX(most, report->place_cpus[place * columns->len + i].cpus);
	return most;
}

void report_fill(struct report *report, struct row *row)
{
	struct figure_source source = figure_source_of(report, row);

	if (row->figures)
		return;
	row_counts(report, row);
	row->figures =
		report_alloc(report, report->events + report->metrics, sizeof(struct figure));
	row->untraced = figures_fill(&source, row->figures);
}

/* Only the key is worked out for every row, so rows that are not shown cost no reading of files. */
static double key_of_waits(const struct row_waits *waits, int key)
{
	if (key == KEY_WAIT)
		return status_has_value(waits->status) ? (double)waits->wait : NAN;
	if (key == KEY_WAITS || key == KEY_MAX)
		return (double)(key == KEY_MAX ? waits->longest : waits->count);
	return waits->count ? (double)(key == KEY_P50 ? waits->p50 : waits->p99) : NAN;
}

static void prepare_row(struct report *report, struct row *row, int key)
{
	const struct columns *columns = report->tally->columns;
	struct figure_source source = figure_source_of(report, row);

	row->place = &report->tally->places.list.at[row->place_index];
	row->cpus = cpus_of_place(report, row->place_index,
				  source.uncore ? COLUMN_UNCORE : COLUMN_COUNTER);
	if (key >= 0 && report->headings[key].from_files)
		row_counts(report, row);
	if (key >= 0)
		row->key = figure_of_heading(&source, &report->headings[key]).value;
	if (key < KEY_NAME)
		row->key = key_of_waits(row_waits(report, row), key);
	for (size_t i = 0; key == KEY_CPU_TIME && i < columns->len; i++)
		if (columns->at[i].kind == COLUMN_COUNTER)
			row->key = fmax(row->key, (double)row->counts[i].enabled);
	if (report->request.shape.reverse)
		row->key = -row->key;
}

/* Naming a container can rename its pod, so all are named before any row copies its labels. */
static void name_cgroups(const struct report_request *request, struct tally *tally)
{
	if (request->selection && !request->only)
		selection_update(request->selection, tally->start_ns);
	cell_each(cell, tally)
		namer_labels(request->feed->namer, cell->key.cgroup, tally->end_ns);
}

void report_build(struct report *report, const struct report_request *request, struct tally *tally)
{
	unsigned int runs = request->runs ? request->runs : 1;
	struct tally *tasks = tally->tasks;
	uint64_t wall_offset = tally->wall_offset_ns;
	int key;

	if (request->shape.culprits)
		tally = tally_of_culprits(tally, shape_reasons(&request->shape));
	*report = (struct report){
		.time = (double)(int64_t)(tally->end_ns - request->origin_ns) / NS_PER_SEC,
		.seconds = (double)tally->elapsed_ns / NS_PER_SEC / runs,
		.start_wall_ns = tally->start_ns + wall_offset,
		.end_wall_ns = tally->end_ns + wall_offset,
		.runs = runs,
		.places = tally->places.kind,
		.group_by = request->shape.grouped ? label_name(request->shape.group_by) : NULL,
		.place_cpus = survey_places(request->feed, tally),
		.request = *request,
		.tally = tally,
		.tasks = tasks,
	};
	for (size_t place = 0; place < tally->places.list.len; place++)
		report->cpus += cpus_of_place(report, place, COLUMN_COUNTER);
	headings_fill(report, request->plan);
	name_cgroups(request, tally);
	choose_rows(report);
	if (request->shape.grouped && columns_have_files(tally->columns))
		groups_find_subtrees(report);
	key = order_key(report);
	vec_each(row, &report->rows)
		prepare_row(report, row, key);
	order_rows(report);
	task_rows_add(report, prepare_row);
	for (size_t i = 0; !request->lazy && i < report->rows.len; i++)
		report_fill(report, &report->rows.at[i]);
}

void report_free(struct report *report)
{
	arena_free(&report->owned);
	vec_free(&report->rows);
	groups_free(report);
	rollup_free(&report->rollup);
	if (report->request.shape.culprits)
		tally_free(report->tally);
	free(report->headings);
	free(report->place_cpus);
	*report = (struct report){ 0 };
}
