/* --group-by: the groups of a report. */
#pragma once

#include "rows/row.h"

/* The group that cgroup is a member of, which is added to the report if it is new. */
struct group *group_of(struct report *report, struct cgroup *cgroup);

/* Lists the tops and holes of the groups that the report has by now. */
void groups_find_subtrees(struct report *report);
void groups_free(struct report *report);
