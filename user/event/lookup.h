/* The search for what one event's name means, and its encoding on each PMU that has it. */
#pragma once

#include "event/resolver_state.h"
#include "event/syntax.h"

struct lookup {
	struct resolver *resolver;
	const struct event_syntax *syntax;
	const char *only_core; /* the one core PMU that a bare name may use, or NULL */
	struct event *event;   /* the result */
	struct error *err;

	/* Set when nothing was found, for the suggestion. */
	const char *unknown;
	struct pmu *unknown_on; /* the PMU that was said to have it, or NULL */
};

/*
 * These fill in the event's kind, unit, scale and encodings, or why it is unsupported; its name and
 * modifiers are left to the caller. They return 1 if it was found, 0 if not, or a negative errno.
 */
int lookup_name(struct lookup *lookup);
int lookup_libpfm(struct lookup *lookup, const char *name);
int lookup_tracepoint(struct lookup *lookup, uint64_t id);

/* Drops its encodings. An event keeps the first reason that it is given. */
PRINTF_LIKE(2) void event_mark_unsupported(struct event *event, const char *format, ...);
