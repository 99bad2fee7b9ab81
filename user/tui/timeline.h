/* Which stretch of time is shown: the latest interval, a paused one, or one from the history. */
#pragma once

#include "tui/sparklines.h"

struct timeline {
	struct feed *feed;
	uint64_t interval_ns;
	struct tally *pending; /* for feed->service(); all three are per CPU */
	struct tally *latest;
	struct tally *held;	  /* shown in place of the latest; NULL while live */
	uint64_t window_ns;	  /* the length of what a step through the history shows */
	bool in_past;		  /* held came from the history */
	struct sparklines recent; /* the latest intervals */
	struct sparklines past;	  /* all of the history, once it has been needed */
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

/*
 * Takes the latest interval from the feed's history, if it has one, so that there is no wait. With
 * last_ns it holds the sum of that long before now_ns, and makes each step show as much.
 */
int timeline_start(struct timeline *timeline, uint64_t last_ns, uint64_t now_ns, struct error *err);

/*
 * Moves through the history by ns, or by one window if that is more. Going back stops at the oldest
 * that is held, and going forward past the newest resumes. A failure changes nothing.
 */
int timeline_step(struct timeline *timeline, bool back, uint64_t ns, struct error *err);

/* The sparklines that include the shown time. */
struct sparklines *timeline_sparklines(struct timeline *timeline);

/* Fills those from the feed's history, once. Returns whether the feed was used. */
bool timeline_fill_sparklines(struct timeline *timeline);
