/* The options of perf stat and perf record that stat and profile do not have as their own. */
#pragma once

enum perf_verdict {
	PERF_SYNONYM = 1, /* another name for our option with that letter */
	PERF_ACCEPTED,	  /* it is already so, or it only tunes how perf writes its file */
	PERF_REFUSED,
};

enum perf_value { PERF_NO_VALUE, PERF_VALUE, PERF_MAYBE_VALUE };

struct perf_option {
	enum perf_verdict verdict;
	char letter;	  /* or 0 */
	const char *name; /* or NULL */
	enum perf_value value;
	const char *instead; /* of a refused one: how cgperf does that job */
};

/* Each ends with a zeroed entry. docs/from-perf.md has the same as a table. */
extern const struct perf_option perf_stat_options[], perf_record_options[];
