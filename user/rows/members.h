/* Which cgroups a report is about, and their labels. */
#pragma once

#include "base/clock.h"
#include "rows/row.h"

/* This is called for every cell, and most need no look at the clock. */
static inline const struct labels *member_labels(const struct report_request *request,
						 struct cgroup *cgroup)
{
	if (cgroup->labels && cgroup->labels->settled)
		return cgroup->labels;
	return namer_labels(request->feed->namer, cgroup, now_ns());
}

static inline bool member_is_selected(const struct report_request *request,
				      const struct cgroup *cgroup)
{
	return !request->selection || selection_covering(request->selection, cgroup);
}

/* The depth below which a selection or --depth leaves it no row; INT_MAX if there is none. */
int member_last_depth(const struct report_request *request, const struct cgroup *cgroup);

/* Whether the selection and the depth allow the cgroup a row, or a part in a group's row. */
bool member_is_wanted(const struct report_request *request, const struct cgroup *cgroup);
