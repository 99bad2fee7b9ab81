/* Rows, finished: a renderer only has to spell them. */
#pragma once

#include "container/selection.h"
#include "count/feed.h"
#include "plan/plan.h"

/* What one position in every row holds. Strings are borrowed from the plan. */
struct heading {
	const char *name, *unit;
	bool integral; /* an event whose count is its value */
	bool implied;  /* a metric that nobody asked for */
	bool rate;     /* an implied "EVENT/s": the first thing to go when room is short */
	bool clock;    /* cpu-clock or task-clock */
	const char *unsupported; /* why no row has a value, or NULL */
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
	double doubt;	 /* how far value may be off; for a metric, by its worst operand's share */
	bool over_threshold;

	/* Events only. */
	double self_value;
	uint64_t count, self_count; /* exact, where the heading is integral */
	uint64_t running_ns;
	double spread; /* with -r: the standard error of the mean, as a fraction of the mean */
	struct remark remark;
};

struct row {
	struct cgroup *cgroup; /* NULL for a group */
	const char *name;      /* the path, or the label's value for a group; untrusted */
	const char *title;     /* what to show in a tree; untrusted */
	struct labels labels;  /* its strings are borrowed */
	const struct place *place;
	int cpus;
	int level;		/* how many ancestors stand above it as rows */
	bool last;		/* no later row has the same parent row */
	bool untraced;		/* an untraced switch left some of its counts in doubt */
	bool has_children;	/* in this report */
	struct figure *figures; /* events, then metrics */
};

/* Valid while the tally is unchanged and the feed is left alone. */
struct report {
	double time;	/* seconds from the start of the run to the end of this report */
	double seconds; /* that were counted */
	unsigned int runs;
	enum place_kind places;
	const char *group_by; /* the label's name, or NULL */
	int cpus;	      /* that were counted */
	size_t events, metrics;
	struct heading *headings; /* events, then metrics */
	VEC(struct row) rows;	  /* place by place, each in the order of a tree */
	size_t hidden;		  /* rows cut by the limit */
	struct strings owned;
	struct figure *figures; /* of all rows */
};

/* How rows are chosen and ordered. A zeroed one gives the whole tree, busiest first. */
struct shape {
	bool grouped;
	enum label group_by;
	bool has_depth;
	int depth;	  /* levels shown below the root, or below each chosen cgroup */
	const char *sort; /* an event, a metric or "name"; NULL for the busiest first */
	bool reverse;
	bool flat;	/* no tree: order all rows by the key */
	bool own;	/* flat rows of what each cgroup itself counted, without its descendants */
	bool by_path;	/* a path that was removed and made again is one row */
	bool as_listed; /* flat, in the selection's order and then by path, each with all its places
			 */
	size_t limit;	/* keep this many rows in each place, the highest by the key; 0 for all */
};

struct report_request {
	const struct plan *plan;
	struct feed *feed;
	struct selection *selection; /* NULL: what ran, its ancestors, [idle] and [lost] */
	struct shape shape;
	uint64_t origin_ns; /* the start of the run */
	unsigned int runs; /* the tally is the sum of this many, and rows give their mean; 0 is 1 */
};

/* Refuses a sort key that names nothing in the plan. */
int report_check(const struct report_request *request, struct error *err);

/* The plan's columns are matched to the tally's by position. */
void report_build(struct report *report, const struct report_request *request, struct tally *tally);
void report_free(struct report *report);
