/* The columns of the table: which figures are worth room, and how each is titled and scaled. */
#pragma once

#include "render/number.h"
#include "rows/report.h"

/* Lost time gets room after the clock and what the user named, and before all else. */
enum { RANK_LOST = 2 };

struct field {
	size_t figure;	     /* the index into a row's figures */
	const char *name;    /* of the event or metric; borrowed from the plan */
	const char *meaning; /* static, or borrowed from the plan */
	char *title;
	const char *unit;  /* for number_human() */
	double per_second; /* an event's value, over the seconds counted, is multiplied by this */
	enum metric_role role;
	double alert; /* a value from which it is highlighted, or 0 */
	int order;    /* from left to right */
	int rank;     /* the lowest gets room first */
	int width;
	bool asked;	/* the user named it, so it is shown even with no values */
	bool from_file; /* so it has no place but "all" */
	bool seen;	/* some row has had a value */
};

struct fields {
	struct field *at; /* from left to right */
	size_t len, cap;
};

/* Adds to a request what the view shows where the host has it and has counters to spare. */
void fields_add_optional(struct plan_request *request);

/* asked tells what the user named from what was added to it. */
void fields_choose(struct fields *fields, const struct report *report,
		   const struct plan_request *asked);
void fields_free(struct fields *fields);

/* Takes note of the fields for which the row has values. */
void fields_notice(struct fields *fields, const struct row *row);
bool field_is_useful(const struct field *field, enum place_kind places);

/* The useful field that is next in rank after `after`, or the first if that is NULL; or NULL. */
const struct field *fields_next_by_rank(const struct fields *fields, enum place_kind places,
					const struct field *after);

/* Times become a percentage of one CPU's time, and counts a rate. NaN if there is no value. */
double field_value(const struct field *field, const struct report *report, const struct row *row);
struct number_text field_spell(const struct field *field, double value);
bool field_is_alarming(const struct field *field, const struct report *report,
		       const struct row *row);
