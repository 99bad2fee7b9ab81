/*
 * The collector's side of one conversation, without the socket. A reply is the history's own
 * chunks, one at a time as the client takes them, and the client does the summing: no query costs
 * the collector much memory, or much time at once.
 */
#pragma once

#include "history/protocol.h"
#include "history/recent.h"

enum responder_state {
	RESPONDER_LISTENING, /* for a request */
	RESPONDER_WAITING,   /* for an interval */
	RESPONDER_SENDING,
	RESPONDER_FINISHED, /* hang up once the output is sent */
};

/* Start with the first two members, which are borrowed. */
struct responder {
	struct history *history;
	const struct collector_status *disk; /* what is said of the data directory */
	enum responder_state state;
	struct reader output; /* to be sent; move `at` along. It is in own or in held */

	/* The client has been sent the chunks from segment_start up to next. */
	bool greeted;
	uint64_t segment_start, next;

	/* The reply under way. */
	struct request request; /* in our byte order */
	uint64_t at, end;	/* numbers of chunks; while it waits, end is the one to pass */
	bool overtaken;
	struct batch own;
	struct chunk *held;
};

void responder_free(struct responder *responder);

/* Only while it is listening and has no output. */
void responder_take(struct responder *responder, const struct request *request);

/* Call it when the output is used up. Returns false if there is nothing to do for now. */
bool responder_advance(struct responder *responder);
