/* The totals since start-up that are exported. They never fall, and their number is bounded. */
#pragma once

#include "rows/figures.h"
#include "serve/series.h"

/* Whose names the series have. */
enum schema { SCHEMA_CGPERF = 1 << 0, SCHEMA_CADVISOR = 1 << 1 };

/* Pointers are borrowed. */
struct totals_setup {
	struct report_request rows; /* of its shape, only the grouping and the depth apply */
	enum place_kind places;
	unsigned int schemas;
	size_t max_series;
	uint64_t linger_ns; /* how long a series outlives its cgroup */
	uint64_t window_ns; /* gauges cover between one and two of these */

	/* Without the default events, waits are exported only if one of theirs is named. */
	bool default_events;
	bool lean;
};

struct totals_place {
	struct place place;
	int socket;
	struct aggregate
		*cpus; /* per column: the most CPUs it has had, and whether one just failed */
};

struct totals_column {
	bool exported;	  /* it is counted, and is the first of its name */
	bool clock;	  /* it is the one that gives CPU seconds */
	bool multiplexed; /* at any time so far */
	int failed_cpus;  /* between the last two updates */
};

/* The series that stand apart from the cap and never expire, the first three in order of id. */
enum {
	TOTALS_IDLE,
	TOTALS_LOST,
	TOTALS_UNCORE,
	TOTALS_FOLDED, /* what was over the cap and has no exported ancestor to be a part of */
	TOTALS_FIXED
};

struct totals {
	struct totals_setup setup;
	struct series *series; /* by name; parents come before their children */
	struct series *fixed[TOTALS_FIXED];
	VEC(struct totals_place) places;
	struct totals_column *columns;
	size_t open_places; /* summed over the series that count against the cap */
	uint64_t folds;	    /* rows that were refused a series */
	uint64_t serials;   /* given to series so far */
	uint64_t epoch;	    /* changes when other families or events may be exported */
	uint64_t warned_ns;
	uint64_t elapsed_ns, older_ns,
		newer_ns; /* time counted: in all, and when the two windows began */
	struct tally *pending;
};

#define series_each(each, totals) \
	for (struct series * (each) = (totals)->series; (each); (each) = (each)->hh.next)

static inline bool column_is_gauge(const struct column *column)
{
	return column->merge == MERGE_LEVEL || column->merge == MERGE_MAX;
}

static inline bool totals_export(const struct totals *totals, const struct series *series)
{
	return !(totals->setup.lean && series->lean_hides);
}

/* Frees every series and place, and keeps the setup. */
void totals_clear(struct totals *totals);
void totals_free(struct totals *totals);

/* Those whose families are exported. */
reason_set totals_reasons(const struct totals *totals);

/* The most Prometheus series that one name has in one place, and that all names under the cap have.
 */
size_t totals_series_per_place(const struct totals *totals);
size_t totals_series_count(const struct totals *totals);

/* The totals of a series that is open in that place. `counts` has room for one per column. */
struct figure_source totals_since_start(const struct totals *totals, const struct series *series,
					size_t place, struct count *counts);

/* The same over the two windows. */
struct figure_source totals_recent(const struct totals *totals, const struct series *series,
				   size_t place, struct count *counts);
