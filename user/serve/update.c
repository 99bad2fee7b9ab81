#include "serve/update.h"

#include "rows/report.h"
#include "serve/admission.h"
#include "serve/lean.h"
#include "tally/wait_counts.h"

/* As many as take the memory of a cell's counts. */
enum { CROWDED_CAUSES = 16 };

static void open_fixed_series(struct totals *totals)
{
	static const char *const names[TOTALS_FIXED] = { "[idle]", "[lost]", "[uncore]",
							 "[folded]" };
	const struct shape *shape = &totals->setup.rows.shape;
	const char *label = shape->grouped ? label_name(shape->group_by) : "cgroup";

	for (int i = 0; i < TOTALS_FIXED; i++) {
		totals->fixed[i] = series_new(names[i], ++totals->serials);
		series_label_fixed(totals->fixed[i], i == TOTALS_FOLDED ? label : NULL);
	}
}

static void describe_columns(struct totals *totals)
{
	const struct columns *columns = &totals->setup.rows.plan->columns;
	bool has_clock = false;

	free(totals->columns);
	totals->columns = xcalloc(columns->len, sizeof(*totals->columns));
	for (size_t i = 0; i < columns->len; i++) {
		const struct column *column = &columns->at[i];
		struct totals_column *state = &totals->columns[i];

		state->exported = !column->unsupported && column->kind != COLUMN_DURATION &&
				  columns_find(columns, column->name) == (int)i;
		/* Waits have families of their own, and are events too only if they were named. */
		state->exported &= !(column->reasons && column->optional);
		if (totals->setup.lean && totals->setup.default_events)
			state->exported &= lean_keeps_column(column);
		state->clock = state->exported && column->role == ROLE_CLOCK && !has_clock;
		has_clock |= state->clock;
	}
}

static void rebind(struct totals *totals, const struct columns *old)
{
	const struct columns *columns = &totals->setup.rows.plan->columns;

	series_each(series, totals)
		series_rebind(series, old, columns);
	for (int i = 0; i < TOTALS_FIXED; i++)
		series_rebind(totals->fixed[i], old, columns);
	vec_each(place, &totals->places) {
		free(place->cpus);
		place->cpus = xcalloc(columns->len, sizeof(*place->cpus));
	}
}

static bool same_series(const struct totals_setup *a, const struct totals_setup *b)
{
	const struct shape *x = &a->rows.shape, *y = &b->rows.shape;

	return a->places == b->places && x->grouped == y->grouped &&
	       (!x->grouped || x->group_by == y->group_by);
}

void totals_configure(struct totals *totals, const struct totals_setup *setup, uint64_t now)
{
	const struct plan *old = totals->setup.rows.plan;
	bool keep = old && same_series(&totals->setup, setup);

	if (old)
		totals_update(totals, now);
	totals->epoch += old != setup->rows.plan || totals->setup.schemas != setup->schemas;
	tally_free(totals->pending);
	totals->setup = *setup;
	totals->setup.rows.lazy = totals->setup.rows.shape.flat =
		totals->setup.rows.shape.with_idle = totals->setup.rows.shape.with_sleepers = true;
	totals->setup.rows.without_self = true;
	totals->pending =
		tally_new(setup->rows.feed->columns, setup->places, setup->rows.feed->topology);
	totals->pending->without_lengths = true;
	if (!keep) {
		totals_clear(totals);
		open_fixed_series(totals);
	} else if (old != setup->rows.plan) {
		rebind(totals, &old->columns);
	}
	if (!keep || old != setup->rows.plan) {
		describe_columns(totals);
		totals->older_ns = totals->newer_ns = totals->elapsed_ns;
	}
	series_each(series, totals)
		series->named_version = 0; /* the namer or the schemas may be new */
	admission_drop_unwanted(totals);
}

void totals_add(struct totals *totals, const struct tally *tally)
{
	tally_merge(totals->pending, tally);
}

bool totals_are_crowded(const struct totals *totals)
{
	size_t causes = 0;

	cell_each(cell, totals->pending)
		causes += cell->waits.causes.len;
	return causes > CROWDED_CAUSES * totals->pending->cells.len;
}

static void advance_window(struct totals *totals)
{
	const struct columns *columns = totals->pending->columns;

	totals->elapsed_ns += totals->pending->elapsed_ns;
	if (totals->elapsed_ns - totals->newer_ns < totals->setup.window_ns)
		return;
	totals->older_ns = totals->newer_ns;
	totals->newer_ns = totals->elapsed_ns;
	series_each(series, totals)
		series_start_window(series, columns);
	for (int i = 0; i < TOTALS_FIXED; i++)
		series_start_window(totals->fixed[i], columns);
}

/* The pending tally keeps its places when it is cleared, but a reload numbers them anew. */
static size_t find_place(struct totals *totals, const struct place *place, size_t hint)
{
	size_t count = totals->places.len;

	for (size_t i = 0; i < count; i++)
		if (strcmp(totals->places.at[(hint + i) % count].place.name, place->name) == 0)
			return (hint + i) % count;
	*vec_add(&totals->places) = (struct totals_place){
		.place = *place,
		.socket = totals->setup.rows.feed->topology->cpus[place->first_cpu].socket,
		.cpus = xcalloc(totals->pending->columns->len, sizeof(struct aggregate)),
	};
	return count;
}

/* Returns our index for each of the pending tally's places. The caller frees them. */
static size_t *learn_places(struct totals *totals, const struct aggregate *cpus)
{
	const struct tally *tally = totals->pending;
	size_t *places = xcalloc(tally->places.list.len, sizeof(*places));

	for (size_t i = 0; i < tally->places.list.len; i++) {
		places[i] = find_place(totals, &tally->places.list.at[i], i);
		for (size_t column = 0; column < tally->columns->len; column++, cpus++) {
			struct aggregate *known = &totals->places.at[places[i]].cpus[column];

			known->cpus = MAX(known->cpus, cpus->cpus);
			known->failed = cpus->failed;
		}
	}
	return places;
}

static void learn_columns(struct totals *totals, const struct tally *tally)
{
	for (size_t i = 0; i < tally->columns->len; i++)
		totals->columns[i].failed_cpus = cpuset_count(&tally->cpus[i].failed);
	cell_each_with(cell, tally, CELL_COUNTS)
		for (size_t i = 0; i < tally->width; i++)
			totals->columns[i].multiplexed |=
				cell->counts[i].running < cell->counts[i].enabled &&
				!column_includes_descendants(&tally->columns->at[i]);
}

static void trim_waits(struct totals *totals, double seconds)
{
	series_each(series, totals)
		vec_each(waits, &series->waits)
			if (*waits)
				lean_trim(*waits, seconds);
}

void totals_update(struct totals *totals, uint64_t now)
{
	struct report report;
	size_t *places;

	/* Nothing was read since the last time, so nothing can have changed. */
	if (!totals->pending->end_ns)
		return;
	wait_counts_trim(totals->pending);
	report_build(&report, &totals->setup.rows, totals->pending);
	places = learn_places(totals, report.place_cpus);
	learn_columns(totals, totals->pending);
	series_each(series, totals)
		series_age_waits(series, report.seconds);
	series_age_waits(totals->fixed[TOTALS_FOLDED], report.seconds);
	admission_run(totals, &report, places, now);
	if (totals->setup.lean)
		trim_waits(totals, report.seconds);
	advance_window(totals);
	free(places);
	report_free(&report);
	tally_clear(totals->pending);
}
