/* The formats of `blame`. */
#pragma once

#include "render/number.h"
#include "render/stat.h"
#include "rows/causes.h"

stat_renderer render_blame_table, render_blame_json, render_blame_csv;

/* Rows that are there only to complete a tree, such as [idle], have nothing to say. */
static inline bool blame_shows(struct report *report, struct row *row)
{
	const struct row_waits *waits = row_waits(report, row);

	if (waits->wait || waits->count || report->request.selection)
		return true;
	return waits->status != STATUS_OK && (!row->cgroup || cgroup_is_real(row->cgroup));
}

/* Only a victim's waits for a CPU have a histogram. */
static inline bool blame_has_lengths(const struct report *report)
{
	return !report->request.shape.culprits && !report->request.shape.topic;
}

/* "42%", or "0.3%" below ten. */
struct number_text blame_percent(uint64_t part, double whole);

/* What a table calls a cause or a victim. Untrusted; the caller frees it. */
char *blame_cause_text(const struct report *report, const struct row_cause *cause);

/* One plain sentence on the row, safe for a terminal. The caller frees it. */
char *blame_sentence(struct report *report, struct row *row);

/*
 * If most of the row's lost time is of another kind than the report's, a line that says so and
 * gives the command for it; or else NULL. As above.
 */
char *blame_pointer(struct report *report, struct row *row, const struct stat_style *style);
