/* A request with its names looked up: the distinct events, and the groups and metrics over them. */
#pragma once

#include "metric/library.h"
#include "plan/machine.h"
#include "plan/pack.h"

struct requested_event {
	struct event event;
	int leader; /* the slots event that a top-down member needs, or -1 */
};

struct requested_group {
	struct indexes events;
	bool typed; /* in braces, as opposed to cycles with instructions */
	bool weak;
};

struct requested_metric {
	struct metric *metric;
	int *events; /* one for each operand */
	bool implied, rate;
	bool ungrouped; /* by a constraint */
	bool uses_mean_latency;
};

struct requested {
	struct machine machine;
	struct library library;
	VEC(struct requested_event) events; /* not all need a counter: some serve only thresholds */
	size_t columns; /* in a query, the first so many events stand for the collector's columns */
	unsigned int recorded_stats; /* bits: the cgroup figures among them that have no gaps */
	struct indexes listed;
	VEC(struct requested_group) groups;
	VEC(struct requested_metric) metrics;
};

/* Reads the user's definitions too. Close it whether or not this succeeds; it must not move. */
int requested_open(struct requested *asked, const struct plan_request *request,
		   const struct plan_target *target, struct error *err);
void requested_close(struct requested *asked);

/* Takes over the event, even if there is one like it, and returns its index. */
int requested_append(struct requested *asked, struct event *event);

/* The first event of this name, or -1. */
int requested_find_name(const struct requested *asked, const char *name);

/* The event that an operand of `from` stands for, added if it is new. Or a negative errno. */
int requested_operand(struct requested *asked, const char *name,
		      const struct metric_definition *from, struct error *err);

/* Lists the events of one -e. */
int requested_add_list(struct requested *asked, const char *text, struct error *err);

/* Once all are listed, so that a slots that was typed later is the one that leads. */
void requested_find_leaders(struct requested *asked);

/* Forgets all but so many listed events and metrics. */
void requested_truncate(struct requested *asked, size_t listed, size_t metrics);

/* The first event of the metric's value that cannot be counted here, or -1. */
int first_unsupported(const struct requested *asked, const struct requested_metric *metric);

/* What follows ':' or the last '/' in an event's name, with the ':'; "" if there is nothing. */
const char *modifiers_of(const char *name);
