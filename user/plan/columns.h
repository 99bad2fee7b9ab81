/* The quantities that are counted. A row has a count for each; a cell has columns_width(). */
#pragma once

#include "base/vec.h"
#include "cgroup/files.h"
#include "event/reason_table.h"
#include "event/role.h"

enum column_kind {
	COLUMN_COUNTER,	    /* charged to cgroups */
	COLUMN_UNCORE,	    /* charged to [uncore], by socket */
	COLUMN_DURATION,    /* duration_time: the same for every row */
	COLUMN_CGROUP_FILE, /* from the cgroup's files; it has no place but "all" */
};

/* How two counts of a column become one. */
enum merge_rule {
	MERGE_ADD,     /* add, over time and CPUs and up the tree */
	MERGE_MAX,     /* keep the larger; with this and the rest, a count includes descendants */
	MERGE_SUBTREE, /* add over time */
	MERGE_LEVEL,   /* keep the later */
	MERGE_RULES
};

/*
 * A column sums its counters: one per core PMU of a hybrid CPU, or one per uncore box. An event
 * that stands in two groups is two columns of one name.
 */
struct column {
	char *name;   /* as the user typed it, or as the metric that needs it spells it */
	char *unit;   /* "ns" for clocks, "" for plain counts, or what sysfs says */
	double scale; /* count * scale is in unit */
	enum column_kind kind;
	enum event_role role;
	enum merge_rule merge;
	bool overlaps;	       /* the counts of two subtrees cannot be added, as with pressure */
	bool accrues;	       /* with time alone, as an allowance does while its cgroup sleeps */
	enum cgroup_stat stat; /* for COLUMN_CGROUP_FILE */
	bool listed;	       /* asked for as an event; listed ones come first, in typed order */
	bool optional;	       /* listed by a default view, which does without it if it is empty */
	bool has_gaps;	       /* history lacks it for some of the window that was asked for */
	char *unsupported;     /* why it cannot be counted here, or NULL */

	/* Unless 0, it is derived: rows sum it from causes with these reasons. */
	reason_set reasons;
	reason_set missing; /* those of them that are not measured */
	enum derived_part part;
};

struct columns {
	struct column *at;
	size_t len, cap;
};

static inline enum merge_rule column_merge_of_stat(enum cgroup_stat stat)
{
	static const enum merge_rule rules[] = {
		[STAT_TOTAL] = MERGE_SUBTREE, [STAT_LEVEL] = MERGE_LEVEL, [STAT_PEAK] = MERGE_MAX
	};

	return rules[cgroup_stat_info(stat)->kind];
}

static inline void column_set_stat(struct column *column, enum cgroup_stat stat)
{
	column->stat = stat;
	column->accrues = stat == CGROUP_CPU_ALLOWANCE;
}

static inline bool column_includes_descendants(const struct column *column)
{
	return column->merge != MERGE_ADD;
}

/* A total from cgroup files that stands still while a cgroup sleeps. */
static inline bool column_is_growth(const struct column *column)
{
	return column->merge == MERGE_SUBTREE && !column->accrues;
}

static inline void column_derive(struct column *column, const struct derived_event *event)
{
	column->reasons = derived_event_reasons(event);
	column->part = event->part;
}

/* How many are left without those at the end that need no count in a cell. */
size_t columns_width(const struct columns *columns);

/* The first column of this name in any letter case, or -1. */
int columns_find(const struct columns *columns, const char *name);

/* The bits of the stats that they take from cgroup files, without the unsupported ones. */
unsigned int columns_stats(const struct columns *columns);

static inline bool columns_have_files(const struct columns *columns)
{
	return columns_stats(columns);
}

/* The reasons that they need measured, without the unsupported ones. */
reason_set columns_reasons(const struct columns *columns);

/* Notes that these are not measured. A column that is left with none is unsupported. */
void columns_give_up(struct columns *columns, reason_set reasons, const char *why);
void columns_free(struct columns *columns);
