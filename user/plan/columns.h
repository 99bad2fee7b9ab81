/* The quantities that are counted. Every array of counts has one entry per column. */
#pragma once

#include "base/vec.h"
#include "cgroup/files.h"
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
	MERGE_MAX,     /* keep the larger, likewise */
	MERGE_SUBTREE, /* add over time; a cgroup's count already includes its descendants */
	MERGE_LEVEL,   /* keep the later; it includes descendants too */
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
	enum cgroup_stat stat; /* for COLUMN_CGROUP_FILE */
	bool listed;	       /* asked for as an event; listed ones come first, in typed order */
	bool optional;	       /* listed by a default view, which does without it if it is empty */
	char *unsupported;     /* why it cannot be counted here, or NULL */
};

struct columns {
	struct column *at;
	size_t len, cap;
};

static inline bool column_includes_descendants(const struct column *column)
{
	return column->merge >= MERGE_SUBTREE;
}

static inline bool column_is_wait(const struct column *column)
{
	return column->role >= ROLE_WAIT && column->role <= ROLE_WAIT_UNKNOWN;
}

/* The first column of this name in any letter case, or -1. */
int columns_find(const struct columns *columns, const char *name);

/* Whether any comes from cgroup files. */
bool columns_have_files(const struct columns *columns);

/* Whether any is a cpu-wait event that can be counted. */
bool columns_have_waits(const struct columns *columns);
void columns_free(struct columns *columns);
