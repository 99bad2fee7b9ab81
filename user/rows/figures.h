/* From counts to figures: the one place that decides a value and its status. */
#pragma once

#include "rows/row.h"

/* Arrays have one entry per column. */
struct figure_source {
	const struct plan *plan;
	const struct count *counts;
	const struct count *self;     /* may be NULL */
	const struct aggregate *cpus; /* of the place */
	uint64_t elapsed_ns;
	unsigned int runs;
	bool uncore; /* the counts are those of [uncore] */
	bool task;   /* or those of a task, which has no cgroup files */
	bool incomplete;
};

struct figure_source figure_source_of(const struct report *report, const struct row *row);

struct figure figure_of_column(const struct figure_source *source, size_t index);

/* What a derived column says of those of these reasons that it measures. */
enum status status_of_reasons(const struct figure_source *source, size_t index, reason_set reasons);
struct figure figure_of_metric(const struct figure_source *source,
			       const struct plan_metric *planned);

/* Fills one figure for each heading. Returns whether an untraced switch left any in doubt. */
bool figures_fill(const struct figure_source *source, struct figure *figures);

/* The figure under one heading, without its remark. */
struct figure figure_of_heading(const struct figure_source *source, const struct heading *heading);

void headings_fill(struct report *report, const struct plan *plan);

/* The index of the heading of this name, or -1. */
int headings_find(const struct report *report, const char *name);
