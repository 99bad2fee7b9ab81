/*
 * The collector's side of one conversation, without the socket. A reply is made a piece at a time,
 * as the client takes it, and the client does the summing: no query costs the collector much
 * memory, or much time at once.
 */
#pragma once

#include "history/protocol.h"
#include "history/recent.h"

enum responder_state {
	RESPONDER_LISTENING, /* for a request */
	RESPONDER_WAITING,   /* for an interval */
	RESPONDER_CGROUPS,
	RESPONDER_REMOVALS,
	RESPONDER_COUNTS,
	RESPONDER_FINISHED, /* hang up once the output is sent */
};

/* Start with { .history, .interval_ns }. */
struct responder {
	struct history *history;
	uint64_t interval_ns;
	const struct data_dir_notice *data_dir; /* may be NULL, as may its path */
	enum responder_state state;
	struct reader output; /* to be sent; move `at` along. It is in buffer or in held */

	/* What the client knows. */
	bool greeted;
	int version; /* of the protocol */
	uint64_t next_interval;
	uint64_t serial, last_id; /* of the newest cgroup */
	uint64_t revisions;
	VEC(uint64_t) unsettled; /* ids of cgroups whose labels may have changed since */
	struct history_range
		told; /* of their removals, which it keeps until its next REQUEST_NEXT */
	struct cpuset online, known;

	/* The reply under way. */
	struct request request; /* in our byte order */
	size_t rechecked, still_unsettled;
	bool restarted;
	struct history_range range;
	uint64_t removals; /* counts down from newest, past the intervals whose removals are sent */
	uint64_t newest;
	struct bytes buffer;
	struct interval *held;
};

void responder_free(struct responder *responder);

/* Only while it is listening and has no output. */
void responder_take(struct responder *responder, const struct request *request);

/* Call it when the output is used up. Returns false if there is nothing to do for now. */
bool responder_advance(struct responder *responder, uint64_t deadline_ns);
