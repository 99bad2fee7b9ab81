/*
 * Which cgroups make up a row. A row is identified by its anchor: its cgroup, or for a group any
 * member. An anchor so keeps its meaning when rows are sorted, regrouped or counted again.
 */
#pragma once

#include "rows/row.h"

const struct labels *member_labels(const struct report_request *request, struct cgroup *cgroup);
bool member_is_selected(const struct report_request *request, const struct cgroup *cgroup);
bool members_of_one_group(const struct report_request *request, struct cgroup *a, struct cgroup *b);

/* Whether the selection and the depth allow the cgroup a row, or a part in a group's row. */
bool member_is_wanted(const struct report_request *request, const struct cgroup *cgroup);

/* With shape.own, the cgroup whose row takes these counts: itself, or the container around it. */
struct cgroup *member_owner(const struct report_request *request, struct cgroup *cgroup);

/* Whether the counts of cgroup go into the row of anchor. */
bool row_covers(const struct report_request *request, struct cgroup *anchor, struct cgroup *cgroup);
bool row_has_anchor(const struct report_request *request, const struct row *row,
		    struct cgroup *anchor);

/* Adds the paths of the topmost cgroups of the anchor's row that still exist. */
void row_paths(const struct report_request *request, struct cgroup *anchor, struct strings *paths);

/*
 * A name that restarts and deploys do not change: the container's, the pod's, or else the path.
 * What is below a chosen cgroup, or below --depth, has that ancestor's. The caller frees it.
 */
char *member_name(const struct report_request *request, struct cgroup *cgroup);

/* Whether all of its descendants have that name too. */
bool member_passes_name_down(const struct report_request *request, struct cgroup *cgroup);
