/* From the events and metrics that were asked for to the groups of counters that are opened. */
#pragma once

#include <linux/perf_event.h>

#include "host/paths.h"
#include "host/topology.h"
#include "metric/metric.h"
#include "plan/columns.h"

enum { PLAN_MAX_COUNTERS = 1024 };

/* As typed. With no events and no metrics, the default set is planned. */
struct plan_request {
	struct strings events;	     /* -e: a list each */
	struct strings metrics;	     /* -M: a list of metrics and metric groups each */
	struct strings definitions;  /* --metric NAME=EXPR; these are shown without -M */
	struct strings metric_files; /* --metric-file: for -M to name; all are shown if none is
					asked for */
	int topdown_level;	     /* 0 for none */
	bool with_defaults;	     /* plan the default set besides, ahead of the rest */

	/*
	 * One name each, in order of priority. An entry is left out in silence if any of it is
	 * unknown or unsupported, or if it would add to the multiplexing.
	 */
	struct strings optional_events, optional_metrics;
};

struct plan_counter {
	struct perf_event_attr attr; /* what to count; whoever opens it adds how */
	int column;
	char counter[12];    /* "gp3", "fixed1" or "none" */
	bool topdown_member; /* reading its leader, slots, brings its count up to date */
	int repeats; /* if not 0, it shares the perf event of the counter so many places earlier */
};

enum group_kind {
	GROUP_SOFTWARE, /* software events and tracepoints: never multiplexed, opened one by one */
	GROUP_CORE,	/* opened as a group on each CPU, and read at each cgroup switch */
	GROUP_UNCORE,	/* opened as a group on each CPU of the PMU's mask */
};

struct plan_group {
	enum group_kind kind;
	char *pmu;
	struct cpuset cpus;		   /* where the PMU is; may include offline CPUs */
	VEC(struct plan_counter) counters; /* the first leads */
	double coverage;  /* the share of the time that it can expect to run, at the least */
	bool partial;	  /* an uncore group that covers other CPUs than those of -C */
	bool narrowed;	  /* by cpu=, to some of its PMU's CPUs */
	char *grows_with; /* the PMU whose CPUs it gains as they come online, or NULL */
	char *reason;	  /* who needs it, for people */
};

struct plan_metric {
	struct metric *metric;
	int *columns;		 /* one for each operand */
	bool implied;		 /* not asked for: it follows from the listed events, as ipc does */
	bool rate;		 /* an implied "EVENT/s" */
	VEC(int) groups;	 /* those that count what its value needs */
	const char *unsupported; /* why it can have no value, or NULL; a column's */
};

struct plan {
	struct columns columns;
	VEC(struct plan_group) groups;
	VEC(struct plan_metric) metrics;
	struct strings warnings; /* an unsupported column has its own message, and none here */
	struct strings notes;	 /* what was taken to be true of each PMU that is used */
};

/* What came of opening counters on the real machine. */
enum trial_result { TRIAL_RUNS, TRIAL_NEVER_RUNS, TRIAL_REFUSED };

/* Opens counters as one group on cpu, sees whether it runs, and closes it. *code is a -errno. */
typedef enum trial_result plan_trial_fn(const struct plan_counter *counters, size_t count, int cpu,
					int *code);

/* Of another machine nothing can be read, and the watchdog is taken to be on. */
enum watchdog { WATCHDOG_READ, WATCHDOG_ON, WATCHDOG_OFF };

struct resolver;

/* The machine to plan for. trial is NULL if it is not this one, or if we may not open counters. */
struct plan_target {
	const struct host_paths *paths;
	const struct topology *topology;
	const struct cpuset *cpus; /* trials stay on these; NULL for any */
	plan_trial_fn *trial;
	enum watchdog watchdog;
	struct resolver *resolver; /* one for these paths, to use again; NULL makes one */
};

/*
 * An event that is valid but cannot be counted here becomes an unsupported column with no counter.
 * Free the plan whether or not this succeeds.
 */
int plan_build(struct plan *plan, const struct plan_request *request,
	       const struct plan_target *target, struct error *err);

/*
 * A plan with no groups, over a copy of the columns that a collector has: those that the request
 * names are listed, and its metrics are bound to them. An empty request, or with_defaults, takes
 * the collector's listed events. Asking for what is not there is an error that lists what is.
 */
int plan_over_columns(struct plan *plan, const struct plan_request *request,
		      const struct plan_target *target, const struct columns *columns,
		      struct error *err);

void plan_free(struct plan *plan);
bool plan_request_names_metrics(const struct plan_request *request);
bool plan_request_wants_defaults(const struct plan_request *request);
void plan_request_free(struct plan_request *request);
