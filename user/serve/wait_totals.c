#include "serve/wait_totals.h"

#include <math.h>

#include "base/clock.h"
#include "serve/prometheus.h"

/*
 * A slot goes to a culprit that holds the victim for 1% of the time, or does twice the harm of the
 * least of those that have one. One long wait is enough for a free slot. The gap between getting a
 * slot and losing it keeps series from coming and going.
 */
#define HARM_TO_ENTER 0.01
#define HARM_TO_LEAVE 0.001
#define HARM_TO_EVICT 2
#define AVERAGE_SECONDS 60.0

enum { MAX_LABEL_BYTES = 2048 };

static void culprit_free(struct exported_culprit *culprit)
{
	free(culprit->name);
	free(culprit->title);
	free(culprit->labels);
	*culprit = (struct exported_culprit){ 0 };
}

void wait_totals_free(struct wait_totals *totals)
{
	for (int i = 0; i < EXPORTED_CULPRITS; i++)
		culprit_free(&totals->culprits[i]);
}

static double part_kept(double seconds)
{
	return exp(-seconds / AVERAGE_SECONDS);
}

void wait_totals_age(struct wait_totals *totals, double seconds)
{
	for (int i = 0; i < EXPORTED_CULPRITS; i++) {
		struct exported_culprit *culprit = &totals->culprits[i];

		if (culprit->labels && culprit->harm < HARM_TO_LEAVE)
			culprit_free(culprit);
		else if (culprit->labels)
			culprit->harm *= part_kept(seconds);
	}
}

static double harm_of(const struct row_cause *cause, double seconds)
{
	return (double)wait_harm(cause->by_length) / NS_PER_SEC / seconds;
}

static struct exported_culprit *find_culprit(struct wait_totals *totals,
					     const struct row_cause *cause)
{
	for (int i = 0; i < EXPORTED_CULPRITS; i++) {
		struct exported_culprit *culprit = &totals->culprits[i];

		if (culprit->labels && strcmp(culprit->name, cause->name) == 0 &&
		    strcmp(culprit->title, cause->title) == 0)
			return culprit;
	}
	return NULL;
}

static void offer_slot(struct wait_totals *totals, const struct row_cause *cause, double harm)
{
	struct exported_culprit *least = totals->culprits;
	char *labels = NULL;

	for (int i = 1; i < EXPORTED_CULPRITS; i++)
		if (totals->culprits[i].harm < least->harm)
			least = &totals->culprits[i];
	if (!least->labels && wait_sum(cause->by_length, FIRST_LONG_WAIT_CLASS))
		harm = fmax(harm, HARM_TO_ENTER);
	if (harm < HARM_TO_ENTER || harm < HARM_TO_EVICT * least->harm)
		return;
	prometheus_add_label(&labels, "culprit", cause->name);
	prometheus_add_label(&labels, "culprit_name", cause->title);
	if (strlen(labels) > MAX_LABEL_BYTES) {
		free(labels);
		return;
	}
	culprit_free(least);
	*least = (struct exported_culprit){ xstrdup(cause->name), xstrdup(cause->title), labels,
					    cause->wait, harm };
}

static void add_culprit(struct wait_totals *totals, const struct row_cause *cause, double seconds)
{
	struct exported_culprit *culprit = find_culprit(totals, cause);

	if (!culprit) {
		offer_slot(totals, cause, harm_of(cause, seconds));
		return;
	}
	culprit->wait += cause->wait;
	culprit->harm += harm_of(cause, seconds) * (1 - part_kept(seconds));
}

void wait_totals_add(struct wait_totals *totals, const struct row_waits *waits, double seconds)
{
	for (const struct row_cause *cause = waits->causes; cause < waits->causes + waits->len;
	     cause++) {
		enum blame_kind kind = cause->kind == BLAME_OTHER ? BLAME_NEIGHBOUR : cause->kind;

		totals->wait[kind] += cause->wait;
		totals->long_wait[kind] += wait_sum(cause->by_length, FIRST_LONG_WAIT_CLASS);
		if (cause->kind == BLAME_NEIGHBOUR && cause->name && seconds > 0)
			add_culprit(totals, cause, seconds);
	}
}
