/* A row on its way: chosen by choose.c, filled by figures.c, and put in order by order.c. */
#pragma once

#include "count/rollup.h"
#include "rows/report.h"

struct draft {
	struct row row;
	int place;
	const struct count *total, *self; /* one per column, or NULL for none */
	size_t pattern;			  /* of the selection */
	double key;			  /* NaN sorts last */
};

struct drafting {
	const struct report_request *request;
	struct report *report;
	struct rollup rollup;
	VEC(struct draft) drafts;
	VEC(int) places;	  /* those that have CPUs, in order */
	VEC(struct count *) sums; /* owned: the counts of rows that stand for several cgroups */
};

/*
 * Adds a draft of a cgroup, or of a group if cgroup is NULL. It is valid until the next is added.
 */
struct draft *draft_add(struct drafting *drafting, struct cgroup *cgroup, int place);

/* Zeroed counts that live as long as the drafting. */
struct count *draft_sums(struct drafting *drafting);

/* What ran, or what was selected. */
void choose_rows(struct drafting *drafting);

/* One row for each value of a label. */
void choose_groups(struct drafting *drafting);

void headings_fill(struct report *report, const struct plan *plan);
void figures_fill(struct drafting *drafting);

/* The index of the heading of this name, or -1. */
int headings_find(const struct report *report, const char *name);

/* Moves the drafts that stay into the report. */
void order_rows(struct drafting *drafting);
