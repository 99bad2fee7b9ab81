/* A request with its names looked up: the distinct events, and who wants which of them. */
#pragma once

#include "metric/library.h"
#include "plan/machine.h"
#include "plan/pack.h"

struct wished_event {
	struct event event;
	int leader; /* the slots event that a top-down member needs, or -1 */
};

struct wished_group {
	struct indexes events;
	bool typed; /* in braces, as opposed to cycles with instructions */
	bool weak;
};

struct wished_metric {
	struct metric *metric;
	int *events; /* one for each operand */
	bool implied, rate;
	bool ungrouped; /* by a constraint */
};

struct wishes {
	struct machine machine;
	struct library library;
	VEC(struct wished_event) events; /* not all need a counter: some serve only thresholds */
	struct indexes listed;
	VEC(struct wished_group) groups;
	VEC(struct wished_metric) metrics;
};

/* Reads the user's definitions too. Close it whether or not this succeeds; it must not move. */
int wishes_open(struct wishes *wishes, const struct plan_request *request,
		const struct plan_target *target, struct error *err);
void wishes_close(struct wishes *wishes);

/* Takes over the event, even if there is one like it, and returns its index. */
int wishes_append(struct wishes *wishes, struct event *event);

/* The first event of this name, or -1. */
int wishes_find_name(const struct wishes *wishes, const char *name);

/* The event that an operand of `from` stands for, added if it is new. Or a negative errno. */
int wishes_operand(struct wishes *wishes, const char *name, const struct metric_definition *from,
		   struct error *err);

/* Lists the events of one -e. */
int wishes_list(struct wishes *wishes, const char *text, struct error *err);

/* Once all are listed, so that a slots that was typed later is the one that leads. */
void wishes_find_leaders(struct wishes *wishes);

/* Forgets all but so many listed events and metrics. */
void wishes_truncate(struct wishes *wishes, size_t listed, size_t metrics);

/* The first event of the metric's value that cannot be counted here, or -1. */
int wishes_obstacle(const struct wishes *wishes, const struct wished_metric *metric);

/* What follows ':' or the last '/' in an event's name, with the ':'; "" if there is nothing. */
const char *modifiers_of(const char *name);
