#include "plan/emit.h"

#include <stdio.h>

enum { NO_BIN = -1 };

/* What a column holds: an event, as counted in one bin of its family. */
struct origin {
	int event, bin;
};

struct emitter {
	struct plan *plan;
	struct requested *asked;
	const struct schedule *schedule;
	VEC(struct origin) origins; /* one for each column */
};

static struct column column_of(const struct event *event)
{
	static const enum column_kind kinds[] = {
		[EVENT_COUNTER] = COLUMN_COUNTER,   [EVENT_UNCORE] = COLUMN_UNCORE,
		[EVENT_DURATION] = COLUMN_DURATION, [EVENT_CGROUP_FILE] = COLUMN_CGROUP_FILE,
		[EVENT_DERIVED] = COLUMN_COUNTER,
	};
	struct column column = {
		.name = xstrdup(event->name),
		.unit = xstrdup(event->unit),
		.scale = event->scale,
		.kind = kinds[event->kind],
		.role = event->role,
		.unsupported = event->unsupported ? xstrdup(event->unsupported) : NULL,
	};

	if (event->derived)
		column_derive(&column, event->derived);
	if (event->kind == EVENT_CGROUP_FILE) {
		const struct cgroup_stat_info *info = cgroup_stat_info(event->stat);

		column_set_stat(&column, event->stat);
		column.scale = info->scale;
		column.merge = column_merge_of_stat(event->stat);
		column.overlaps = info->overlaps;
	}
	return column;
}

static int column_for(struct emitter *emitter, int event, int bin)
{
	for (size_t i = 0; i < emitter->origins.len; i++)
		if (emitter->origins.at[i].event == event && emitter->origins.at[i].bin == bin)
			return (int)i;
	vec_push(&emitter->origins, (struct origin){ event, bin });
	vec_push(&emitter->plan->columns, column_of(&emitter->asked->events.at[event].event));
	return (int)emitter->origins.len - 1;
}

/* The bin that has the event together with the rest of its family among `together`, or NO_BIN. */
static int bin_with(const struct emitter *emitter, int event, const int *together, size_t count)
{
	int family = emitter->schedule->family_of[event], bin;
	struct indexes part;

	if (family < 0)
		return NO_BIN;
	part = schedule_part(emitter->schedule, family, together, count);
	bin = bins_find(&emitter->schedule->families.at[family].bins, &part);
	vec_free(&part);
	return bin;
}

static void emit_listed(struct emitter *emitter)
{
	vec_each(event, &emitter->asked->listed) {
		int bin = NO_BIN, column;

		vec_each(group, &emitter->asked->groups)
			if (bin == NO_BIN && indexes_have(&group->events, *event))
				bin = bin_with(emitter, *event, group->events.at,
					       group->events.len);
		if (bin == NO_BIN)
			bin = bin_with(emitter, *event, event, 1);
		column = column_for(emitter, *event, bin);
		emitter->plan->columns.at[column].listed = true;
	}
}

static struct plan_counter *add_counter(struct emitter *emitter, struct plan_group *group,
					int event, int bin, int counter)
{
	struct plan_counter *added = vec_add(&group->counters);

	added->column = column_for(emitter, event, bin);
	if (counter == COUNTER_NONE)
		snprintf(added->counter, sizeof(added->counter), "none");
	else
		snprintf(added->counter, sizeof(added->counter), "%s%d",
			 counter < COUNTER_FIXED ? "gp" : "fixed", counter % COUNTER_FIXED);
	return added;
}

static void set_cpus(struct plan_group *group, const struct pmu *pmu, const struct cpu_filter *only)
{
	const struct pmu *lister = only ? only->pmu : pmu;

	group->cpus = pmu->cpus;
	group->narrowed = only;
	if (only)
		cpuset_and(&group->cpus, &only->cpus);
	if (lister && lister->kind == PMU_CORE && group->kind != GROUP_UNCORE)
		group->grows_with = xstrdup(lister->name);
}

/* Those on every CPU are one group, and each of the others is a group of its own. */
static void emit_software(struct emitter *emitter, bool narrowed)
{
	struct plan_group *group = NULL;

	for (size_t i = 0; i < emitter->schedule->software.len; i++) {
		int index = emitter->schedule->software.at[i];
		const struct event *event = &emitter->asked->events.at[index].event;

		if (!!event->only != narrowed)
			continue;
		if (!group || narrowed) {
			group = vec_add(&emitter->plan->groups);
			*group = (struct plan_group){ GROUP_SOFTWARE, xstrdup("software"),
						      .coverage = 1 };
			set_cpus(group, event->encodings.at[0].pmu, event->only);
		}
		add_counter(emitter, group, index, NO_BIN, COUNTER_NONE)->attr =
			event->encodings.at[0].attr;
	}
}

static void emit_group(struct emitter *emitter, const struct family *family, int bin,
		       const struct layout *layout)
{
	const struct event_encoding *members[GROUP_MAX_EVENTS];
	size_t count = bin_group(&family->problem, &family->bins.at[bin], layout->pmu, members);
	int counters[GROUP_MAX_EVENTS];
	struct plan_group *group;
	bool fits;

	if (!count)
		return;
	fits = assign_counters(layout, members, count, counters);
	group = vec_add(&emitter->plan->groups);
	group->kind = layout->pmu->kind == PMU_UNCORE ? GROUP_UNCORE : GROUP_CORE;
	group->pmu = xstrdup(layout->pmu->name);
	set_cpus(group, layout->pmu,
		 family->problem.events.at[family->bins.at[bin].at[0]].event->only);
	group->partial = layout->pmu->kind == PMU_UNCORE &&
			 machine_splits_uncore(&emitter->asked->machine, layout->pmu);
	group->coverage = fits;
	if (layout->general && !members[0]->attr.pinned)
		group->coverage /= (double)family_turns(family, layout->pmu);
	vec_each(event, &family->bins.at[bin]) {
		size_t at = group->counters.len;
		struct plan_counter *added;

		if (!encoding_on(family->problem.events.at[*event].event, layout->pmu))
			continue;
		added = add_counter(emitter, group, *event, bin,
				    fits ? counters[at] : COUNTER_NONE);
		added->attr = member_attr(members[at], at);
		added->topdown_member = members[at]->needs.topdown == TOPDOWN_MEMBER;
		added->repeats = repeated_member(members, at);
	}
}

static void emit_groups(struct emitter *emitter, enum pmu_kind kind)
{
	vec_each(family, &emitter->schedule->families)
		vec_each(layout, &family->layouts)
			for (size_t bin = 0; bin < family->bins.len && layout->pmu->kind == kind;
			     bin++)
				emit_group(emitter, family, (int)bin, layout);
}

/* Any column of the event, listed ones first. -1 if it is not counted. */
static int any_column(struct emitter *emitter, int event)
{
	for (size_t i = 0; i < emitter->origins.len; i++)
		if (emitter->origins.at[i].event == event)
			return (int)i;
	return -1;
}

/* The bin of a listed operand, if the others are there too: the figures beside it then add up. */
static int listed_bin(struct emitter *emitter, int family, const struct indexes *part)
{
	const struct bins *bins = &emitter->schedule->families.at[family].bins;

	vec_each(origin, &emitter->origins) {
		if (!emitter->plan->columns.at[origin - emitter->origins.at].listed)
			break;
		if (indexes_have(part, origin->event) &&
		    bins_find(&(struct bins){ .at = &bins->at[origin->bin], .len = 1 }, part) == 0)
			return origin->bin;
	}
	return bins_find(bins, part);
}

/* If the metric is in no one bin, its top-down members still are. */
static int operand_column(struct emitter *emitter, const struct requested_metric *metric, int event)
{
	const struct requested_event *events = emitter->asked->events.at;
	int family = emitter->schedule->family_of[event], bin;
	struct indexes part;

	if (family < 0)
		return column_for(emitter, event, NO_BIN);
	part = schedule_part(emitter->schedule, family, metric->events,
			     metric->metric->value_operands);
	bin = listed_bin(emitter, family, &part);
	if (bin == NO_BIN) {
		size_t members = 0;

		vec_each(other, &part)
			if (events[*other].leader >= 0)
				part.at[members++] = *other;
		part.len = members;
		bin = members ? listed_bin(emitter, family, &part) : NO_BIN;
	}
	vec_free(&part);
	if (bin == NO_BIN ||
	    !indexes_have(&emitter->schedule->families.at[family].bins.at[bin], event))
		return any_column(emitter, event);
	return column_for(emitter, event, bin);
}

void plan_take_metric(struct plan *plan, struct requested_metric *entry, int *columns)
{
	struct plan_metric *taken = vec_add(&plan->metrics);
	struct metric *metric = entry->metric;

	for (size_t i = metric->operands.len; i-- > metric->value_operands;) {
		if (columns[i] >= 0 && !plan->columns.at[columns[i]].unsupported)
			continue;
		metric_drop_operand(metric, i);
		memmove(&columns[i], &columns[i + 1],
			(metric->operands.len - i) * sizeof(*columns));
	}
	*taken = (struct plan_metric){
		.metric = metric, .columns = columns, .implied = entry->implied, .rate = entry->rate
	};
	for (size_t i = 0; i < metric->value_operands && !taken->unsupported; i++)
		taken->unsupported = plan->columns.at[columns[i]].unsupported;
	entry->metric = NULL;
}

/* What cannot have a value counts nothing: all its operands are the column that says why. */
static void emit_metric(struct emitter *emitter, struct requested_metric *entry)
{
	const struct metric *metric = entry->metric;
	int *columns = xcalloc(metric->operands.len, sizeof(*columns));
	int lacking = first_unsupported(emitter->asked, entry);

	for (size_t i = 0; i < metric->operands.len; i++) {
		if (lacking >= 0)
			columns[i] = column_for(emitter, lacking, NO_BIN);
		else if (i < metric->value_operands)
			columns[i] = operand_column(emitter, entry, entry->events[i]);
		else
			columns[i] = any_column(emitter, entry->events[i]);
	}
	plan_take_metric(emitter->plan, entry, columns);
}

/* The limit is on what one CPU reads at a switch. */
static int check_size(struct plan *plan, struct error *err)
{
	size_t counters = 0;

	vec_each(group, &plan->groups)
		counters += group->kind == GROUP_UNCORE ? 0 : group->counters.len;
	if (counters > PLAN_MAX_COUNTERS)
		return error_usage(err,
				   "this takes %zu counters, and the limit is %d; ask for less",
				   counters, PLAN_MAX_COUNTERS);
	return 0;
}

int plan_emit(struct plan *plan, struct requested *asked, const struct schedule *schedule,
	      struct error *err)
{
	struct emitter emitter = { plan, asked, schedule, { 0 } };

	emit_listed(&emitter);
	emit_software(&emitter, false);
	emit_software(&emitter, true);
	emit_groups(&emitter, PMU_CORE);
	emit_groups(&emitter, PMU_SOFTWARE);
	emit_groups(&emitter, PMU_UNCORE);
	vec_each(metric, &asked->metrics)
		emit_metric(&emitter, metric);
	vec_free(&emitter.origins);
	return check_size(plan, err);
}
