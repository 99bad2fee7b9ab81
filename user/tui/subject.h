/*
 * Which cgroups stand behind a row. A row is known by a cgroup, for a group by any of its members,
 * so the selection keeps its meaning when rows are sorted, regrouped or counted again.
 */
#pragma once

#include "rows/report.h"

const struct labels *subject_labels(const struct report_request *request, struct cgroup *cgroup);

/* The cgroup whose row of the list takes these counts: a container stands for all inside it. */
struct cgroup *subject_owner(const struct report_request *request, struct cgroup *cgroup);

/* Whether the counts of cgroup go into the row of subject. */
bool subject_covers(const struct report_request *request, struct cgroup *subject,
		    struct cgroup *cgroup);

bool subject_has_row(const struct report_request *request, struct cgroup *subject,
		     const struct row *row);

/* NULL for a group that has no member in the tally. */
struct cgroup *subject_of_row(const struct report_request *request, const struct row *row,
			      const struct tally *tally);

/* Adds the paths of the topmost cgroups of the row that still exist. */
void subject_paths(const struct report_request *request, struct cgroup *subject,
		   struct strings *paths);

/*
 * Adds `from` to `into`, with each cell credited to the cgroup that credit() returns, or left out
 * if that is NULL. What a cgroup's files say goes only with the cell of `files_of`, or if that is
 * NULL, with the cells that stay where they are.
 */
void tally_regroup(struct tally *into, const struct tally *from,
		   struct cgroup *(*credit)(const void *context, const struct cell *cell),
		   const void *context, const struct cgroup *files_of);
