/* The words for each reason of include/reasons.h, and the events that are derived from reasons. */
#pragma once

#include <stdbool.h>

#include "reasons.h"

/* What the other cgroup of a cause is to the victim. */
enum party {
	PARTY_NONE,
	PARTY_CULPRIT, /* it had what the victim waited for */
	PARTY_HOLDER,  /* it has the limit, or is frozen */
};

/* Who that is, for one row. */
enum whose { WHOSE_NOBODY, WHOSE_SELF, WHOSE_ANOTHER, WHOSE_SEVERAL };

struct reason_info {
	const char *event;
	const char *kind;  /* in JSON, CSV and Prometheus */
	const char *topic; /* the word of `blame --for`, or NULL */
	enum party party;
	bool overlaps; /* its time is not lost outright, and may be another reason's too */
	bool is_count; /* of occurrences, and not nanoseconds */

	/* By enum whose, up to another, whose name is %s. A phrase follows "76% of that". */
	const char *title[WHOSE_SEVERAL], *phrase[WHOSE_SEVERAL];

	const char *own_kind; /* if that differs when the culprit is the row itself */
};

/* REASON_COUNT stands for a sum of several reasons, and has no event. */
const struct reason_info *reason_info(enum reason reason);

#define reason_each(reason, set)                                                 \
	for (reason_set reason##_left = (set), (reason);                         \
	     reason##_left && ((reason) = __builtin_ctzll(reason##_left), true); \
	     reason##_left &= reason##_left - 1)

/* The event that sums all reasons that are times and do not overlap. */
#define LOST_TIME "lost-time"
reason_set reasons_of_lost_time(void);

/* Which causes of its reasons an event sums. History stores these numbers. */
enum derived_part { DERIVED_WHOLE, DERIVED_OWN, DERIVED_OTHERS, DERIVED_PARTS };

/* It has no counter: a row's figure is summed from the causes in its cells. */
struct derived_event {
	const char *name, *description;
	reason_set part_of; /* 0 if it has the reasons that name it */
	enum derived_part part;
};

/* cpu-wait and its five parts come first. Ends with an entry that has no name. */
const struct derived_event *derived_events(void);
reason_set derived_event_reasons(const struct derived_event *event);
const char *derived_event_unit(const struct derived_event *event);

/* What `blame --for` takes. */
struct topic {
	const char *word;
	const char *verb; /* before "36% of the time" */
	const char *noun; /* after "lost no time to" */
};

#define TOPIC_WORDS "cpu", "disk", "memory", "reply", "lock", "interrupts", "sibling", "all"

/* In the order of TOPIC_WORDS. */
const struct topic *topic_at(unsigned int index);
reason_set topic_reasons(const struct topic *topic);
