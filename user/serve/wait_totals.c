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
#define HARM_OF_OVERLAP 0.1
#define AVERAGE_SECONDS 60.0

enum { MAX_LABEL_BYTES = 2048 };

static bool is_of_cpu(enum reason reason)
{
	return REASON_BIT(reason) & REASONS_CPU_WAIT;
}

char *wait_totals_spell_reason(enum reason reason)
{
	const struct reason_info *info = reason_info(reason);
	char *labels = NULL;

	if (!is_of_cpu(reason) && !info->is_count)
		prometheus_add_label(&labels, "event", info->event);
	prometheus_add_label(&labels, "cause", info->kind);
	return labels;
}

static void free_slot(struct exported_culprit **slot)
{
	if (!*slot)
		return;
	free((*slot)->name);
	free((*slot)->title);
	free((*slot)->labels);
	free(*slot);
	*slot = NULL;
}

void wait_totals_free(struct wait_totals *totals)
{
	for (int i = 0; i < 2 * EXPORTED_CULPRITS; i++)
		free_slot(&totals->culprits[i % 2][i / 2]);
	free(totals->lean);
}

void wait_totals_forget(struct wait_totals *totals, enum reason reason)
{
	struct exported_culprit **slots = totals->culprits[is_of_cpu(reason)];

	totals->others[reason] = 0;
	if (is_of_cpu(reason))
		totals->cpu.by_reason[reason] = totals->long_cpu.by_reason[reason] = 0;
	if (reason == REASON_CPU_RAN)
		totals->cpu.own = totals->long_cpu.own = 0;
	for (int i = 0; i < EXPORTED_CULPRITS; i++)
		if (slots[i] && slots[i]->reason == reason)
			free_slot(&slots[i]);
}

static double part_kept(double seconds)
{
	return exp(-seconds / AVERAGE_SECONDS);
}

void wait_totals_age(struct wait_totals *totals, double seconds)
{
	for (int i = 0; i < 2 * EXPORTED_CULPRITS; i++) {
		struct exported_culprit **slot = &totals->culprits[i % 2][i / 2];

		if (*slot && (*slot)->harm < HARM_TO_LEAVE)
			free_slot(slot);
		else if (*slot)
			(*slot)->harm *= part_kept(seconds);
	}
}

static double harm_of(const struct row_cause *cause, double seconds)
{
	double ns = reason_info(cause->reason)->overlaps ? HARM_OF_OVERLAP * (double)cause->wait
							 : (double)wait_harm(cause->by_length);

	return ns / NS_PER_SEC / seconds;
}

static double harm_in(const struct exported_culprit *slot)
{
	return slot ? slot->harm : 0;
}

static void offer_slot(struct exported_culprit **slots, const struct row_cause *cause, double harm)
{
	struct exported_culprit **least = slots;
	char *labels;

	for (int i = 1; i < EXPORTED_CULPRITS; i++)
		if (harm_in(slots[i]) < harm_in(*least))
			least = &slots[i];
	if (!*least && wait_sum(cause->by_length, FIRST_LONG_WAIT_CLASS))
		harm = fmax(harm, HARM_TO_ENTER);
	if (harm < HARM_TO_ENTER || harm < HARM_TO_EVICT * harm_in(*least))
		return;
	labels = is_of_cpu(cause->reason) ? NULL : wait_totals_spell_reason(cause->reason);
	prometheus_add_label(&labels, "culprit", cause->name);
	prometheus_add_label(&labels, "culprit_name", cause->title);
	if (strlen(labels) > MAX_LABEL_BYTES) {
		free(labels);
		return;
	}
	free_slot(least);
	*least = xcalloc(1, sizeof(**least));
	**least = (struct exported_culprit){ cause->reason,	    xstrdup(cause->name),
					     xstrdup(cause->title), labels,
					     cause->wait,	    harm };
}

static void add_culprit(struct exported_culprit **slots, const struct row_cause *cause,
			double seconds)
{
	for (int i = 0; i < EXPORTED_CULPRITS; i++) {
		struct exported_culprit *culprit = slots[i];

		if (!culprit || culprit->reason != cause->reason ||
		    strcmp(culprit->name, cause->name) != 0 ||
		    strcmp(culprit->title, cause->title) != 0)
			continue;
		culprit->wait += cause->wait;
		culprit->harm += harm_of(cause, seconds) * (1 - part_kept(seconds));
		return;
	}
	offer_slot(slots, cause, harm_of(cause, seconds));
}

static void add_to_cpu(struct cpu_totals *totals, const struct row_cause *cause, int first_class)
{
	bool own = cause->whose == WHOSE_SELF && reason_info(cause->reason)->own_kind;

	*(own ? &totals->own : &totals->by_reason[cause->reason]) +=
		wait_sum(cause->by_length, first_class);
}

void wait_totals_add(struct wait_totals *totals, const struct row_waits *waits, double seconds)
{
	for (const struct row_cause *cause = waits->causes; cause < waits->causes + waits->len;
	     cause++) {
		bool of_cpu = is_of_cpu(cause->reason);

		if (of_cpu) {
			add_to_cpu(&totals->cpu, cause, 0);
			add_to_cpu(&totals->long_cpu, cause, FIRST_LONG_WAIT_CLASS);
		} else {
			totals->others[cause->reason] += cause->wait;
		}
		if (cause->whose == WHOSE_ANOTHER && seconds > 0 &&
		    reason_info(cause->reason)->party == PARTY_CULPRIT)
			add_culprit(totals->culprits[of_cpu], cause, seconds);
	}
}
