#include "plan/explain.h"

#include "plan/layout.h"

/* Any PMU has this many general counters, so a guess is then no risk. */
enum { SURE_COUNTERS = 2, NAMES_SHOWN = 6 };

/* Joins the new text to *text, which may be NULL. */
static void append(char **text, const char *separator, const char *more)
{
	char *joined = xasprintf("%s%s%s", *text ?: "", *text ? separator : "", more);

	free(*text);
	*text = joined;
}

static char *join_names(const struct requested *asked, const struct indexes *events)
{
	char *text = NULL;

	for (size_t i = 0; i < events->len && i <= NAMES_SHOWN; i++)
		append(&text, ",",
		       i < NAMES_SHOWN ? asked->events.at[events->at[i]].event.name : "...");
	return text;
}

/* Software events leave every group without a word, where they are on the same CPUs. */
static bool cannot_share_group(const struct event *a, const struct event *b)
{
	const struct pmu *x, *y;

	if (a->unsupported || b->unsupported || !a->encodings.len || !b->encodings.len)
		return false;
	if (!event_same_cpus(a, b))
		return true;
	for (size_t i = 0; i < a->encodings.len; i++)
		if (encoding_on(b, a->encodings.at[i].pmu))
			return false;
	x = a->encodings.at[0].pmu;
	y = b->encodings.at[0].pmu;
	if (x->kind == PMU_SOFTWARE || y->kind == PMU_SOFTWARE)
		return x->kind == PMU_UNCORE || y->kind == PMU_UNCORE;
	return true;
}

static const char *why_split(struct requested *asked, const struct schedule *schedule,
			     struct requested_group *group)
{
	const char *why = NULL;

	for (size_t i = 0; i < schedule->families.len && !why; i++) {
		const struct family *family = &schedule->families.at[i];
		struct indexes part =
			schedule_part(schedule, i, group->events.at, group->events.len);

		if (part.len && bins_find(&family->bins, &part) < 0 && !group->weak)
			why = family->failure == TRIAL_NEVER_RUNS
				      ? "it never runs as a whole, as too few counters are free; "
					"its parts take turns"
				      : "it does not fit on the counters; its parts take turns";
		vec_free(&part);
	}
	vec_each(a, &group->events)
		vec_each(b, &group->events)
			if (!why && cannot_share_group(&asked->events.at[*a].event,
						       &asked->events.at[*b].event))
				why = "its events are on different PMUs or CPUs";
	return why;
}

/* Returns whether it warned. */
static bool warn_of_splits(struct plan *plan, struct requested *asked,
			   const struct schedule *schedule)
{
	size_t before = plan->warnings.len;

	vec_each(group, &asked->groups) {
		const char *why = why_split(asked, schedule, group);
		char *names;

		if (!why)
			continue;
		names = join_names(asked, &group->events);
		vec_push(&plan->warnings, xasprintf("the group {%s} was split: %s", names, why));
		free(names);
	}
	return plan->warnings.len > before;
}

static bool depends_on_guess(struct family *family, const struct layout *layout, bool tried)
{
	size_t general = 0;
	bool guessed = !layout->known;

	vec_each(bin, &family->bins) {
		const struct event_encoding *group[GROUP_MAX_EVENTS];
		size_t count = bin_group(&family->problem, bin, layout->pmu, group);

		for (size_t i = 0; i < count; i++) {
			general += group[i]->needs.general && !group[i]->needs.fixed;
			guessed |= group[i]->needs.guessed && !tried;
		}
	}
	if (!layout->general || !guessed)
		return false;
	/* One group that was seen to run leaves nothing to doubt. */
	return family_turns(family, layout->pmu) > 1 || (!tried && general > SURE_COUNTERS);
}

static void warn_of_family(struct plan *plan, struct family *family, bool tried)
{
	if (family->failure == TRIAL_NEVER_RUNS) {
		vec_push(&plan->warnings, xasprintf("others hold counters of the %s PMU: events "
						    "take turns on the rest, or are not counted",
						    family->layouts.at[0].pmu->name));
		return;
	}
	vec_each(layout, &family->layouts) {
		if (!depends_on_guess(family, layout, tried))
			continue;
		vec_push(&plan->warnings,
			 xasprintf("no counter data for these events of the %s PMU: they are "
				   "grouped plainly, %s",
				   layout->pmu->name,
				   tried ? "checked by trial opens"
					 : "and no trial open could check the groups"));
		return;
	}
}

static void note_family(struct plan *plan, const struct machine *machine,
			const struct family *family)
{
	/* The boxes of an uncore unit are all alike, and what is pinned has a second family. */
	vec_each(layout, &family->layouts) {
		char *note;
		bool repeated = layout > family->layouts.at && layout->pmu->kind != PMU_CORE;

		note = layout_describe(layout, machine);
		vec_each(other, &plan->notes)
			repeated |= strcmp(*other, note) == 0;
		if (!repeated)
			strings_add(&plan->notes, note);
		free(note);
	}
}

static bool group_has(const struct plan_group *group, int column)
{
	for (size_t i = 0; i < group->counters.len; i++)
		if (group->counters.at[i].column == column)
			return true;
	return false;
}

static bool group_serves(const struct plan_group *group, const struct plan_metric *metric)
{
	for (size_t i = 0; i < metric->metric->value_operands; i++)
		if (group_has(group, metric->columns[i]))
			return true;
	return false;
}

static void explain_group(struct plan *plan, int index)
{
	struct plan_group *group = &plan->groups.at[index];

	vec_each(counter, &group->counters)
		if (!group->reason && plan->columns.at[counter->column].listed)
			append(&group->reason, "", "listed events");
	vec_each(metric, &plan->metrics) {
		if (!group_serves(group, metric))
			continue;
		vec_push(&metric->groups, index);
		if (!metric->rate)
			append(&group->reason, ", ", metric->metric->name);
	}
	if (!group->reason)
		append(&group->reason, "", "a group that was typed");
	if (group->coverage == 0)
		vec_push(&plan->warnings,
			 xasprintf("%s will not be counted: no counter that it can use is free",
				   plan->columns.at[group->counters.at[0].column].name));
}

/* Each of these is said once, however many groups or metrics it is true of. */
static void warn_of_limits(struct plan *plan, const struct requested *asked)
{
	const char *split = NULL, *estimated = NULL;
	bool no_guests = false;

	vec_each(group, &plan->groups) {
		no_guests |= group->kind == GROUP_CORE && group->counters.at[0].attr.exclude_guest;
		if (group->partial && !split)
			split = plan->columns.at[group->counters.at[0].column].name;
	}
	vec_each(entry, &asked->metrics) {
		const struct plan_metric *metric = &plan->metrics.at[entry - asked->metrics.at];

		if (entry->uses_mean_latency && !metric->unsupported && !estimated)
			estimated = metric->metric->name;
	}
	if (no_guests && resolver_excludes_guests(asked->machine.resolver))
		strings_add(&plan->warnings,
			    "hardware events leave out virtual machines, since KVM "
			    "hands the PMU to its guests here (enable_mediated_pmu)");
	if (split)
		vec_push(&plan->warnings,
			 xasprintf("uncore events such as %s count for a whole cache or "
				   "socket, of which -C has only a part; they are marked partial",
				   split));
	if (estimated)
		vec_push(&plan->warnings,
			 xasprintf("metrics such as %s use the vendor's mean retire "
				   "latencies, which were not measured on this workload",
				   estimated));
}

void plan_explain(struct plan *plan, struct requested *asked, const struct schedule *schedule)
{
	bool split = warn_of_splits(plan, asked, schedule);

	vec_each(index, &asked->listed) {
		const struct event *event = &asked->events.at[*index].event;

		if (event->caveat)
			vec_push(&plan->warnings, xasprintf("%s: %s", event->name, event->caveat));
	}
	vec_each(family, &schedule->families) {
		note_family(plan, &asked->machine, family);
		/* A split already says that the counters were too few. */
		if (!split)
			warn_of_family(plan, family, asked->machine.target->trial);
	}
	warn_of_limits(plan, asked);
	for (size_t i = 0; i < plan->groups.len; i++)
		explain_group(plan, (int)i);
}
