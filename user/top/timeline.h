/* Which stretch of time is shown: the latest interval, a paused one, or one from the history. */
#pragma once

#include "top/sparklines.h"

struct timeline {
	struct feed *feed;
	uint64_t interval_ns;
	struct tally *pending; /* for feed->service(); all three are per CPU, unless thinned */
	struct tally *latest;
	struct tally *held;	  /* shown in place of the latest; NULL while live */
	uint64_t window_ns;	  /* the length of what a step through the history shows */
	bool in_past;		  /* held came from the history */
	struct sparklines recent; /* the latest intervals */
	struct sparklines past;	  /* the history around held, once it has been needed */
	bool has_recent, has_past;
};

void timeline_init(struct timeline *timeline, struct feed *feed, uint64_t interval_ns);
void timeline_free(struct timeline *timeline);

/* Ends an interval. That goes on while paused, so nothing is lost. */
int timeline_read(struct timeline *timeline, struct error *err);

static inline struct tally *timeline_shown(const struct timeline *timeline)
{
	return timeline->held ? timeline->held : timeline->latest;
}

void timeline_pause(struct timeline *timeline);
void timeline_resume(struct timeline *timeline);

/* Takes the latest interval from the feed's history, if it has one, so that there is no wait. */
int timeline_start(struct timeline *timeline, struct error *err);

/*
 * Moves through the history by ns, or by one window if that is more. Going back stops at the oldest
 * that is held, and going forward past the newest resumes. A failure changes nothing.
 */
int timeline_step(struct timeline *timeline, bool back, uint64_t ns, struct error *err);

/* Shows these wall times, or the nearest that are held. Later steps are as long as they are. */
int timeline_go(struct timeline *timeline, struct window wall, struct error *err);

/* Makes what is shown the next longer: 10 seconds, a minute, and so on, and then one interval. */
int timeline_widen(struct timeline *timeline, struct error *err);

/* The wall times that are shown. */
struct window timeline_wall_window(const struct timeline *timeline);

/* The kind of place that can be shown when this one is asked for. */
static inline enum place_kind timeline_places(const struct timeline *timeline, enum place_kind kind)
{
	return kind == PLACE_ALL || timeline_shown(timeline)->places.kind == PLACE_CPU
		       ? kind
		       : PLACE_SOCKET;
}

/* The sparklines that include the shown time. */
struct sparklines *timeline_sparklines(struct timeline *timeline);

/* Fills those from the feed's history, once. Returns whether the feed was used. */
bool timeline_fill_sparklines(struct timeline *timeline);
