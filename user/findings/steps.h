/*
 * Time in steps of an hour, a minute and an interval, and each service's account in each. A step's
 * accounts are read when they are first asked for, and only for the services that are wanted.
 */
#pragma once

#include "findings/account.h"

struct step_list {
	struct step **at;
	size_t len, cap;
};

struct service_list {
	struct service **at;
	size_t len, cap;
};

struct step {
	struct window window;	   /* what is recalled */
	uint64_t start_ns, end_ns; /* wall times of what that gave */
	double elapsed_ns;	   /* 0 if nothing was counted */
	int cpus;
	reason_set uncounted; /* the feed has these, but missed some or all of them then */
	bool lacks_events;    /* it missed all of one */

	/* Private. */
	struct pointer_map accounts; /* by service; with an empty one for a family that was read */
	bool has_all, is_split;
	struct step_list parts;
};

/* Start with the map, and the rest zeroed. It must not move. */
struct step_reader {
	struct service_map map;
	int status; /* the first failure, after which accounts are empty */
	struct error err;

	/* Private. */
	enum { WANT_NOTHING, WANT_ALL, WANT_ASKED, WANT_LISTED } wants;
	struct service_list listed;
	uint64_t stamp;
	struct step_list steps;
	struct arena owned;
};

/* The reader owns every step. */
struct step *step_new(struct step_reader *reader, struct window window);

/* A step that has all of a tally, which cannot be split. */
struct step *step_of_tally(struct step_reader *reader, const struct tally *tally);

/* Reads these at once, which is cheaper than one by one; with NULL, all that are asked about. */
void step_read(struct step_reader *reader, struct step *step, const struct service_list *services);

/* NULL if it has not been read, or had no counts. */
const struct account *step_account_if_read(const struct step *step, const struct service *service);

/* Never NULL. */
const struct account *step_account(struct step_reader *reader, struct step *step,
				   struct service *service);

/* Summed over CPUs. */
double step_idle_ns(struct step_reader *reader, struct step *step);

/*
 * Cuts a window where the clock shows a multiple of length_ns, and reads `services` in each part,
 * or with NULL all that are asked about. What history holds only as a longer sum is one part.
 */
void steps_cut(struct step_reader *reader, struct window window, uint64_t length_ns,
	       const struct service_list *services, struct step_list *parts);

/* Whether history may have it in parts. */
bool step_can_split(const struct step_reader *reader, const struct step *step);

/* An hour's minutes or a minute's intervals, with `services` read. Empty if there are none. */
const struct step_list *step_parts(struct step_reader *reader, struct step *step,
				   const struct service_list *services);

static inline bool step_is_over_a_minute(const struct step *step)
{
	return step->window.to_ns - step->window.from_ns > NS_PER_MINUTE;
}

void step_reader_free(struct step_reader *reader);
