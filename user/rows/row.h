/* The types of the rows layer: what is asked for, and the rows and figures that answer it. */
#pragma once

#include "cgroup/task_list.h"
#include "plan/plan.h"
#include "select/selection.h"
#include "tally/feed.h"
#include "tally/rollup.h"

/* What one position in every row holds. Strings are borrowed from the plan. */
struct heading {
	const char *name, *unit;
	bool integral;	 /* an event whose count is its value */
	bool implied;	 /* a metric that nobody asked for */
	bool rate;	 /* an implied "EVENT/s": the first thing to go when room is short */
	bool clock;	 /* cpu-clock or task-clock */
	bool optional;	 /* a default view added it, and does without it if it is empty */
	bool from_files; /* it needs a figure from cgroup files */
	const char *unsupported;	  /* why no row has a value, or NULL */
	const struct column *column;	  /* of an event */
	const struct plan_metric *metric; /* of a metric */
};

/* The figure that perf prints beside an event: "0.796 CPUs utilized". */
struct remark {
	double value;
	const char *unit; /* static; NULL if there is no remark */
};

struct figure {
	enum status status;
	double value;	 /* in the heading's unit, descendants included; NaN if there is none */
	double coverage; /* running over enabled; for a metric, that of its worst operand */
	double doubt;	 /* how far value may be off, either way */
	bool over_threshold;

	/* Events only. */
	double self_value;
	uint64_t count, self_count; /* exact, where the heading is integral */
	uint64_t running_ns;
	double spread; /* with -r: the standard error of the mean, as a fraction of the mean */
	struct remark remark;
};

/* Whether its doubt is what makes it partial. */
static inline bool figure_is_doubtful(const struct figure *figure)
{
	return figure->status == STATUS_PARTIAL &&
	       figure->doubt > figure->value / NEGLIGIBLE_ONE_IN;
}

/* The pid is 0 if it stands for several. */
struct row_task {
	struct task_id id;
	const char *comm; /* borrowed and untrusted */
};

struct row {
	const struct row_task *task; /* if not NULL, the row has only that task of its cgroup */
	struct cgroup *cgroup;	     /* NULL for a group */
	struct cgroup *anchor;	     /* the same, or for a group any one member; see row_key.h */
	const char *name;	     /* the path, or the label's value for a group; untrusted */
	const char *title;	     /* what to show in a tree; untrusted */
	struct labels labels;	     /* its strings are borrowed */
	const struct place *place;
	int cpus;
	int level;	   /* how many ancestors stand above it as rows */
	bool last;	   /* no later row has the same parent row */
	bool has_children; /* in this report */
	bool active;	   /* it has counts, as opposed to being there because it was selected */
	bool untraced;	   /* an untraced switch left some of its counts in doubt */
	double key;	   /* rows with a higher one come first, and NaN last */
	struct figure *figures; /* events, then metrics; NULL until report_fill() */

	/* Private to rows/. */
	int place_index;
	struct count *counts;
	const struct count *self; /* NULL if only descendants ran */
	const struct group *group;
	const struct cell **waiting; /* its cells that have waits; see derived.h */
	size_t waiting_len;
	struct row_waits *waits;
	size_t pattern; /* of the selection */
	bool has_files; /* counts has the figures from cgroup files */
};

/* The cgroups that have one value of a label. */
struct group {
	char *key, *title;
	struct cgroup *anchor;
	VEC(struct cgroup *) tops;  /* members whose parents are not */
	VEC(struct cgroup *) holes; /* children of members that are not members */
	UT_hash_handle hh;
};

/* Which processes or threads have rows. With a zeroed one, none has. */
struct task_shape {
	enum task_level level;
	bool in_causes; /* they have no rows, and are named as culprits; see cause_tasks.h */
	bool alone;	/* cgroups have no rows */
	size_t limit;	/* of the tasks below one row, before the one for the rest; 0 for all */
	struct task_list *listed; /* only these have rows, and no cgroup has; may be NULL */
	bool summed;		  /* the listed ones have one row together */
};

/* How rows are chosen and ordered. A zeroed one gives the whole tree, busiest first. */
struct shape {
	unsigned int topic; /* whose reasons row_waits() gives; see topic_at() */
	enum label group_by;
	bool grouped;
	bool by_name; /* the groups are those of lasting_name(), and not of a label */
	bool has_depth;
	int depth;	  /* levels shown below the root, or below each chosen cgroup */
	const char *sort; /* an event, a metric or "name"; NULL for the busiest first */
	bool reverse;
	bool flat;	/* no tree: order all rows by the key */
	bool own;	/* flat rows, each without its descendants; a container has all inside it */
	bool with_idle; /* [idle] and [lost] have rows even with a selection */
	bool with_sleepers; /* so has a cgroup with only levels, and any group that still exists */
	bool by_path;	    /* a path that was removed and made again is one row */
	bool as_listed; /* flat, in the selection's order and then by path, each with all its places
			 */
	bool culprits;	/* the waits that each row caused, in place of those that it had */
	size_t limit;	/* keep this many rows in each place, the highest by the key; 0 for all */
	struct task_shape tasks;
};

/* Whether a row has its cgroup's descendants too. Otherwise each cgroup is in one row. */
static inline bool shape_is_tree(const struct shape *shape)
{
	return !shape->grouped && !shape->own;
}

static inline reason_set shape_reasons(const struct shape *shape)
{
	return shape->topic ? topic_reasons(topic_at(shape->topic)) : REASONS_CPU_WAIT;
}

struct report_request {
	const struct plan *plan;
	struct feed *feed;
	struct selection *selection; /* NULL: what ran, its ancestors, [idle] and [lost] */
	struct shape shape;
	uint64_t origin_ns; /* the start of the run */
	unsigned int runs; /* the tally is the sum of this many, and rows give their mean; 0 is 1 */
	struct cgroup *only;	     /* if not NULL, make only the row that has this anchor */
	struct steady_order *steady; /* see steady.h; NULL for the exact order */
	bool without_self; /* no figure needs to say what is the row's own, less its descendants */
	bool lazy;	   /* leave report_fill() to the caller, for the rows that it shows */
};

/* Valid while the tally is unchanged and the feed is left alone. */
struct report {
	double time;	/* seconds from the start of the run to the end of this report */
	double seconds; /* that were counted */
	uint64_t start_wall_ns, end_wall_ns;
	unsigned int runs;
	enum place_kind places;
	const char *group_by; /* the label's name, or NULL */
	int cpus;	      /* that were counted */
	size_t events, metrics;
	struct heading *headings;     /* events, then metrics */
	VEC(struct row) rows;	      /* place by place, each in the order of a tree */
	size_t hidden;		      /* rows cut by the limit */
	struct aggregate *place_cpus; /* per place and column: its CPUs, and a count of 0 */

	/* Private to rows/. */
	struct report_request request;
	struct tally *tally;
	struct tally *tasks; /* of the tally that was given; may be NULL */
	struct rollup rollup;
	struct group *groups;
	struct arena owned;
};

/* Zeroed memory that lives as long as the report. */
static inline void *report_alloc(struct report *report, size_t count, size_t size)
{
	return arena_alloc(&report->owned, count, size);
}
