/* The result of `why`. Times are nanoseconds; moments are wall times; all text is untrusted. */
#pragma once

#include "findings/steps.h"

/* A service that waits for replies leads to at most this many others. */
enum { VIA_MAX = 8 };

/* One cause of lost time, from its start to its end. */
struct finding {
	uint64_t since_ns, until_ns;
	enum trouble trouble;
	struct service *where;	      /* in which the time went */
	struct service *via[VIA_MAX]; /* the chain of replies that leads there, and ends in it */
	size_t via_len;
	struct service *culprit; /* the neighbour, or the holder of a limit or a lock; or NULL */
	double lost_ns;		 /* by the subject, summed over its threads */
	bool is_standing;	 /* history has about as much of it at other times */
	char *text;		 /* what happened */
	char *advice;		 /* what to do, as a sentence */
	char *next;		 /* a shell command that has the detail */

	/* Sums over its steps. */
	double elapsed_ns;
	double idle_ns; /* of the host's CPUs; only with TROUBLE_CPUSET */
	int cpus;
	struct account of_subject, of_where;
	struct service *server; /* with TROUBLE_REPLY: `where`, another host, or NULL if unknown */
};

/* One step of a subject's time. They are finer where something happened, and never overlap. */
struct moment {
	struct step *step; /* has its start, its end, and the time that was counted */
	const struct account *account;
};

struct mark {
	const struct step *step; /* in which it was seen */
	enum { MARK_KILL, MARK_RESTART, MARK_LIMIT } kind;
	enum level level;     /* for a change of limit */
	double before, after; /* the limits, with 0 for none; after is also the number of kills */
};

/* A service that was asked about. */
struct subject {
	struct service *service;
	VEC(struct finding) findings; /* worst first */
	VEC(struct moment) moments;   /* oldest first */
	VEC(struct mark) marks;	      /* oldest first */
	struct account total;	      /* its losses say whom it waited for */
	bool was_compared;	      /* history said what is usual for it */
};

struct answer {
	uint64_t start_ns, end_ns;
	double elapsed_ns;	      /* that was counted */
	const char *host;	      /* NULL for this one */
	bool is_chosen;		      /* there was a selection */
	VEC(struct subject) subjects; /* the one with the worst finding first */
	bool has_history;
	struct strings unmeasured; /* events that were not counted, or not in full */

	/* Private. */
	struct services services;
	struct step_reader reader, past;
};

/* Pointers are borrowed, and the feeds must outlive the answer. */
struct question {
	struct feed *feed;
	struct selection *selection; /* NULL for every container and service */
	const struct tally *tally;   /* the present; if NULL, the feed recalls the window */
	struct window window;

	/* Where to learn what is usual: the same feed, another with its own selection, or NULL. */
	struct feed *history;
	struct selection *history_selection;

	const char *from; /* the --from that printed commands need, or NULL */
};
