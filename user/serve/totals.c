#include "serve/totals.h"

void totals_clear(struct totals *totals)
{
	hash_release(totals->series, series_free);
	for (int i = 0; i < TOTALS_FIXED; i++) {
		series_free(totals->fixed[i]);
		totals->fixed[i] = NULL;
	}
	vec_each(place, &totals->places)
		free(place->cpus);
	vec_free(&totals->places);
	totals->open_places = 0;
}

void totals_free(struct totals *totals)
{
	totals_clear(totals);
	tally_free(totals->pending);
	free(totals->columns);
	*totals = (struct totals){ 0 };
}

reason_set totals_reasons(const struct totals *totals)
{
	const struct totals_setup *setup = &totals->setup;
	reason_set reasons = 0;

	vec_each(column, &setup->rows.plan->columns)
		if (!column->unsupported && (setup->default_events || !column->optional))
			reasons |= column->reasons & ~column->missing;
	if (reasons & REASONS_CPU_WAIT)
		reasons |= REASONS_CPU_WAIT;
	return setup->schemas & SCHEMA_CGPERF ? reasons : 0;
}

size_t totals_series_per_place(const struct totals *totals)
{
	const struct plan *plan = totals->setup.rows.plan;
	size_t ours = totals_reasons(totals) & REASONS_CPU_WAIT ? WAIT_TOTALS_SERIES : 0,
	       cadvisor = 0;

	for (size_t i = 0; i < plan->columns.len; i++) {
		if (!totals->columns[i].exported || plan->columns.at[i].kind == COLUMN_UNCORE ||
		    (plan->columns.at[i].kind == COLUMN_CGROUP_FILE &&
		     totals->setup.places != PLACE_ALL))
			continue;
		ours += 1 + totals->columns[i].multiplexed;
		cadvisor += plan->columns.at[i].optional ? 0 : 2;
	}
	vec_each(metric, &plan->metrics)
		ours += !metric->implied;
	return (totals->setup.schemas & SCHEMA_CGPERF ? ours : 0) +
	       (totals->setup.schemas & SCHEMA_CADVISOR ? cadvisor : 0);
}

size_t totals_series_count(const struct totals *totals)
{
	return totals->open_places * totals_series_per_place(totals);
}

static struct figure_source source_of(const struct totals *totals, const struct series *series,
				      size_t place, int period, struct count *counts)
{
	const struct plan *plan = totals->setup.rows.plan;

	counts_unpack(series->places.at[place].periods[period], counts, plan->columns.len);
	return (struct figure_source){ .plan = plan,
				       .counts = counts,
				       .cpus = totals->places.at[place].cpus,
				       .elapsed_ns = totals->elapsed_ns,
				       .runs = 1,
				       .uncore = series == totals->fixed[TOTALS_UNCORE] };
}

struct figure_source totals_since_start(const struct totals *totals, const struct series *series,
					size_t place, struct count *counts)
{
	return source_of(totals, series, place, SINCE_START, counts);
}

struct figure_source totals_recent(const struct totals *totals, const struct series *series,
				   size_t place, struct count *counts)
{
	struct figure_source source = source_of(totals, series, place, THIS_WINDOW, counts);
	const struct columns *columns = &source.plan->columns;
	struct count last[columns->len];

	counts_unpack(series->places.at[place].periods[LAST_WINDOW], last, columns->len);
	/* This window starts with the last one's level. */
	for (size_t i = 0; i < columns->len; i++)
		if (columns->at[i].merge != MERGE_LEVEL)
			count_merge(&counts[i], &last[i], columns->at[i].merge);
	source.elapsed_ns -= totals->older_ns;
	return source;
}
