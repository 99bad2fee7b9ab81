#include "rows/report.h"

#include "base/clock.h"
#include "base/text.h"
#include "rows/pending.h"

int report_check(const struct report_request *request, struct error *err)
{
	struct nearest nearest = { .typed = request->shape.sort };
	struct report report = { 0 };
	int ret = 0;

	if (!nearest.typed || strcasecmp(nearest.typed, "name") == 0)
		return 0;
	headings_fill(&report, request->plan);
	if (headings_find(&report, nearest.typed) < 0) {
		nearest_offer(&nearest, "name");
		for (size_t i = 0; i < report.events + report.metrics; i++)
			nearest_offer(&nearest, report.headings[i].name);
		ret = error_usage(err, "--sort: '%s' is not being counted; did you mean '%s'?",
				  nearest.typed, nearest.best);
	}
	report_free(&report);
	return ret;
}

static int by_place_name(const void *a, const void *b, void *places)
{
	const struct place *list = places;

	return strverscmp(list[*(const int *)a].name, list[*(const int *)b].name);
}

/* The most CPUs that went into any column of a place; -1 if it is not a place of this report. */
static int cpus_of_place(const struct rollup *rollup, size_t place, enum column_kind kind)
{
	const struct columns *columns = rollup->tally->columns;
	int most = -1;

	for (size_t i = 0; i < columns->len; i++) {
		const struct aggregate *blank = &rollup->blanks[place * columns->len + i];

		if (columns->at[i].kind == kind && (blank->cpus || blank->failed) &&
		    blank->cpus > most)
			most = blank->cpus;
	}
	return most;
}

static void list_places(struct drafting *drafting)
{
	const struct places *places = &drafting->rollup.tally->places;

	for (size_t place = 0; place < places->list.len; place++) {
		int cpus = cpus_of_place(&drafting->rollup, place, COLUMN_COUNTER);

		if (places->list.at[place].kind != places->kind)
			continue;
		vec_push(&drafting->places, (int)place);
		drafting->report->cpus += cpus > 0 ? cpus : 0;
	}
	if (drafting->places.len)
		qsort_r(drafting->places.at, drafting->places.len, sizeof(int), by_place_name,
			places->list.at);
}

struct draft *draft_add(struct drafting *drafting, struct cgroup *cgroup, int place)
{
	struct feed *feed = drafting->request->feed;
	const struct tally *tally = drafting->rollup.tally;
	struct draft *draft = vec_add(&drafting->drafts);
	int cpus = cpus_of_place(&drafting->rollup, place,
				 cgroup == feed->tree->uncore ? COLUMN_UNCORE : COLUMN_COUNTER);

	draft->place = place;
	draft->row.cgroup = cgroup;
	draft->row.place = &tally->places.list.at[place];
	draft->row.cpus = cpus > 0 ? cpus : 0;
	draft->row.name = cgroup ? cgroup->path : NULL;
	return draft;
}

struct count *draft_sums(struct drafting *drafting)
{
	return vec_push(&drafting->sums,
			xcalloc(drafting->rollup.tally->columns->len, sizeof(struct count)));
}

/* Looking labels up may replace earlier ones, so all are looked up before any is borrowed. */
static void label_rows(struct drafting *drafting)
{
	uint64_t now = drafting->rollup.tally->end_ns;
	struct namer *namer = drafting->request->feed->namer;

	vec_each(draft, &drafting->drafts)
		if (draft->row.cgroup)
			namer_labels(namer, draft->row.cgroup, now);
	vec_each(draft, &drafting->drafts)
		if (draft->row.cgroup)
			draft->row.labels = *namer_labels(NULL, draft->row.cgroup, now);
}

void report_build(struct report *report, const struct report_request *request, struct tally *tally)
{
	struct drafting drafting = { .request = request, .report = report };
	unsigned int runs = request->runs ? request->runs : 1;

	*report = (struct report){
		.time = (double)(int64_t)(tally->end_ns - request->origin_ns) / NS_PER_SEC,
		.seconds = (double)tally->elapsed_ns / NS_PER_SEC / runs,
		.runs = runs,
		.places = tally->places.kind,
		.group_by = request->shape.grouped ? label_name(request->shape.group_by) : NULL,
	};
	rollup_build(&drafting.rollup, tally);
	list_places(&drafting);
	if (request->selection)
		selection_update(request->selection, tally->start_ns);
	if (request->shape.grouped)
		choose_groups(&drafting);
	choose_rows(&drafting);
	label_rows(&drafting);
	headings_fill(report, request->plan);
	figures_fill(&drafting);
	order_rows(&drafting);
	vec_each(counts, &drafting.sums)
		free(*counts);
	vec_free(&drafting.sums);
	vec_free(&drafting.places);
	vec_free(&drafting.drafts);
	rollup_free(&drafting.rollup);
}

void report_free(struct report *report)
{
	vec_free(&report->rows);
	strings_free(&report->owned);
	free(report->headings);
	free(report->figures);
	*report = (struct report){ 0 };
}
