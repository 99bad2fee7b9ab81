/*
 * Which row a cgroup is in. Callers know a row by its anchor: its cgroup, or for a group any
 * member. An anchor so keeps its meaning when rows are sorted, regrouped or counted again.
 */
#pragma once

#include "rows/row.h"

/*
 * The cgroup that stands, throughout a report, for the row that takes this one's own counts:
 * itself, the container around it, or its group's first member. In a tree the rows above take them
 * too.
 */
struct cgroup *row_key(struct report *report, struct cgroup *cgroup);

static inline struct cgroup *key_of_row(const struct row *row)
{
	return row->group ? row->group->anchor : row->cgroup;
}

/* Its group, which is added to the report if it is new. NULL if its row is no group. */
struct group *group_of(struct report *report, struct cgroup *cgroup);

/* Whether the counts of cgroup go into the row of anchor, and whether its descendants' all do. */
bool row_covers(const struct report_request *request, struct cgroup *anchor, struct cgroup *cgroup);
bool row_covers_subtree(const struct report_request *request, struct cgroup *anchor,
			struct cgroup *cgroup);

bool row_has_anchor(const struct report_request *request, const struct row *row,
		    struct cgroup *anchor);

/* Adds the paths of the topmost cgroups of the anchor's row that still exist. */
void row_paths(const struct report_request *request, struct cgroup *anchor, struct strings *paths);

/* Lists the tops and holes of the groups that the report has by now. */
void groups_find_subtrees(struct report *report);
void groups_free(struct report *report);
