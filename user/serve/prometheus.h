/* Prometheus's text format, version 0.0.4. */
#pragma once

#include <stdint.h>

#include "serve/baselines.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Growing text, with no NUL at its end. A zeroed one is empty; vec_free() releases it. */
struct prometheus_text {
	char *at;
	size_t len, cap;
};

/* One that is listed with HELP and TYPE lines. A name that ends in _total makes it a counter. */
struct prometheus_family {
	const char *name, *help;
};

/*
 * Labels are spelled once and reused for every sample, as pieces: `name="value"`, joined by commas.
 * A sample's labels are up to three such pieces, any of which may be NULL or empty.
 */
struct prometheus_labels {
	const char *piece[3];

	/*
	 * Unless owner is 0, a counter has a baseline. It stays the same counter while the owner
	 * and the later pieces do. The edition changes whenever the first piece does.
	 */
	uint64_t owner, edition;
};

/* Appends a label to *piece, which may be NULL and is the caller's to free. value is untrusted. */
void prometheus_add_label(char **piece, const char *name, const char *value);

/*
 * Writes one family after another. Set `family`, then add its samples. A family that gets none
 * leaves no trace.
 */
struct prometheus_writer {
	struct prometheus_text text;
	const struct prometheus_family *family;
	const struct prometheus_family *announced;
	bool counters;		     /* the announced family has them */
	struct baselines *baselines; /* borrowed; NULL if the client is no scraper */
	uint64_t wall_ms;	     /* the time of the page, for them */

	/* Unless NULL, it is given the text whenever some has gathered, which is then emptied. */
	void (*take)(void *context, const struct prometheus_text *text);
	void *context;
};

/* labels may be NULL. Counts and nanoseconds are written with every digit. */
void prometheus_count(struct prometheus_writer *writer, const struct prometheus_labels *labels,
		      uint64_t count);
void prometheus_seconds(struct prometheus_writer *writer, const struct prometheus_labels *labels,
			uint64_t ns);
void prometheus_real(struct prometheus_writer *writer, const struct prometheus_labels *labels,
		     double value);

/* For a counter that has counted something, and is left off this page. It will not return as new.
 */
void prometheus_withhold(struct prometheus_writer *writer, const struct prometheus_labels *labels);
