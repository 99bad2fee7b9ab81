/* The totals since start-up that are exported. They never fall, and their number is bounded. */
#pragma once

#include "export/series.h"
#include "rows/report.h"

/* Whose names the series have. */
enum schema { SCHEMA_CGPERF = 1 << 0, SCHEMA_CADVISOR = 1 << 1 };

/* Pointers are borrowed. */
struct ledger_setup {
	const struct plan *plan;
	struct feed *feed;
	struct selection *selection; /* NULL: what ran, and its ancestors */
	struct shape shape;	     /* only its grouping and depth apply */
	enum place_kind places;
	unsigned int schemas;
	size_t max_series;
	uint64_t linger_ns; /* how long an account outlives its cgroup */
	uint64_t window_ns; /* gauges cover between one and two of these */
};

struct ledger_place {
	struct place place;
	int socket;
	bool *counted; /* per column: it has had a CPU here */
};

struct ledger_column {
	bool exported;	  /* it is counted, and is the first of its name */
	bool clock;	  /* it is the one that gives CPU seconds */
	bool multiplexed; /* at any time so far */
	int failed_cpus;  /* between the last two postings */
};

/* The accounts that stand apart from the cap and never expire. */
enum {
	LEDGER_IDLE,
	LEDGER_LOST,
	LEDGER_UNCORE,
	LEDGER_FOLDED, /* what was over the cap and has no exported ancestor to be a part of */
	LEDGER_FIXED
};

struct ledger {
	struct ledger_setup setup;
	struct account *accounts; /* by name; parents come before their children */
	struct account *fixed[LEDGER_FIXED];
	VEC(struct ledger_place) places;
	struct ledger_column *columns;
	size_t open_places; /* summed over the accounts that count against the cap */
	uint64_t folds;	    /* postings that were refused an account */
	uint64_t warned_ns;
	uint64_t elapsed_ns, older_ns, newer_ns; /* time counted: in all, and at the two marks */
	struct tally *pending;
};

#define account_each(each, ledger) \
	for (struct account * (each) = (ledger)->accounts; (each); (each) = (each)->hh.next)

/*
 * Starts a zeroed ledger, or changes the setup of one whose old setup is still valid. Events that
 * stay keep their totals, unless the grouping or the places change and with them every series.
 */
void ledger_configure(struct ledger *ledger, const struct ledger_setup *setup, uint64_t now);
void ledger_free(struct ledger *ledger);

/* Takes note of a PLACE_CPU tally, which is cheap. The accounts change at the next posting. */
void ledger_add(struct ledger *ledger, const struct tally *tally);

/* Brings the accounts up to date: adds what is pending, opens, renames and expires them. */
void ledger_post(struct ledger *ledger, uint64_t now);

/* The most series that the accounts under the cap can have as they stand. */
size_t ledger_series(const struct ledger *ledger);

/* Of one column of an account's balances; STATUS_NOT_SUPPORTED where the column does not apply. */
enum status ledger_status(const struct ledger *ledger, const struct account *account, size_t place,
			  size_t column, const struct count *count);

/* Over the recent window; NaN if it has no value. */
double ledger_metric(const struct ledger *ledger, const struct account *account, size_t place,
		     const struct plan_metric *metric);
