/* The formats of --baseline, for stat and for blame. */
#pragma once

#include "render/stat.h"
#include "rows/changes.h"

typedef void changes_renderer(const struct output *output, const struct changes *changes,
			      const struct stat_style *style);

changes_renderer render_changes_table, render_changes_json, render_changes_csv;

/* "new" if only the later time has the row, "gone" if only the baseline has, or else "both". */
static inline const char *change_presence(const struct row_change *row)
{
	return !row->before ? "new" : !row->now ? "gone" : "both";
}

/* NULL if the cause is no cgroup. */
static inline const char *cause_change_name(const struct row_change *row,
					    const struct cause_change *each)
{
	return each->cause->whose == WHOSE_SELF ? row->name
	       : each->cause->name		? each->cause->title
						: NULL;
}
