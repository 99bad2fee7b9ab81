#include "plan/schedule.h"

#include <errno.h>

#include "plan/layout.h"

static bool is_software(const struct event_encoding *encoding)
{
	return encoding->attr.type == PERF_TYPE_SOFTWARE ||
	       encoding->attr.type == PERF_TYPE_BREAKPOINT ||
	       encoding->attr.type == PERF_TYPE_TRACEPOINT;
}

/*
 * "core", or the PMU's name without its box number. What is pinned, exclusive or on some CPUs only
 * has a family of its own, so that no other event is made so by sharing its group.
 */
static char *family_name(const struct event *event)
{
	const struct event_encoding *encoding = &event->encodings.at[0];
	char *cpus = event->only ? cpuset_format(&event->only->cpus) : NULL, *family;
	const char *name = encoding->pmu->kind == PMU_CORE ? "core" : encoding->pmu->name;
	size_t len = strlen(name);

	while (len && strchr("0123456789_", name[len - 1]))
		len--;
	family = xasprintf("%.*s%s%s%s%s", (int)len, name, encoding->attr.pinned ? ":D" : "",
			   encoding->attr.exclusive ? ":e" : "", cpus ? " on " : "", cpus ?: "");
	free(cpus);
	return family;
}

static int find_family(struct schedule *schedule, const struct event *event)
{
	char *name = family_name(event);

	for (size_t i = 0; i < schedule->families.len; i++) {
		if (strcmp(schedule->families.at[i].name, name) == 0) {
			free(name);
			return (int)i;
		}
	}
	vec_add(&schedule->families)->name = name;
	return (int)schedule->families.len - 1;
}

static void assign_family(struct schedule *schedule, const struct requested *asked, int index)
{
	const struct requested_event *entry = &asked->events.at[index];

	if (entry->event.unsupported || !entry->event.encodings.len ||
	    schedule->family_of[index] >= 0)
		return;
	if (is_software(&entry->event.encodings.at[0])) {
		indexes_add(&schedule->software, index);
		return;
	}
	schedule->family_of[index] = find_family(schedule, &entry->event);
	if (entry->leader >= 0)
		schedule->family_of[entry->leader] = schedule->family_of[index];
}

struct indexes schedule_part(const struct schedule *schedule, size_t family, const int *events,
			     size_t count)
{
	struct indexes part = { 0 };

	for (size_t i = 0; i < count; i++)
		if (schedule->family_of[events[i]] == (int)family)
			indexes_add(&part, events[i]);
	return part;
}

static void add_set(struct schedule *schedule, const struct requested *asked, const int *events,
		    size_t count, bool own_bin)
{
	for (size_t i = 0; i < count; i++)
		assign_family(schedule, asked, events[i]);
	for (size_t i = 0; i < schedule->families.len; i++) {
		struct indexes part = schedule_part(schedule, i, events, count);

		if (part.len)
			vec_push(&schedule->families.at[i].problem.sets,
				 (struct pack_set){ part, own_bin && part.len > 1 });
	}
}

/* A constraint frees a metric's events from each other, but for its top-down members. */
static void add_metric_sets(struct schedule *schedule, const struct requested *asked,
			    const struct requested_metric *metric)
{
	struct indexes together = { 0 };

	for (size_t i = 0; i < metric->metric->value_operands; i++) {
		if (metric->ungrouped && asked->events.at[metric->events[i]].leader < 0)
			add_set(schedule, asked, &metric->events[i], 1, false);
		else
			vec_push(&together, metric->events[i]);
	}
	add_set(schedule, asked, together.at, together.len, false);
	vec_free(&together);
}

static void add_sets(struct schedule *schedule, struct requested *asked)
{
	vec_each(index, &asked->listed)
		add_set(schedule, asked, index, 1, false);
	vec_each(group, &asked->groups)
		add_set(schedule, asked, group->events.at, group->events.len, group->typed);
	vec_each(metric, &asked->metrics)
		if (first_unsupported(asked, metric) < 0)
			add_metric_sets(schedule, asked, metric);
}

static struct layout *find_layout(struct family *family, const struct pmu *pmu)
{
	vec_each(layout, &family->layouts)
		if (layout->pmu == pmu)
			return layout;
	return NULL;
}

static int read_layouts(struct schedule *schedule, struct requested *asked, struct error *err)
{
	for (size_t i = 0; i < asked->events.len; i++) {
		vec_each(encoding, &asked->events.at[i].event.encodings) {
			struct family *family;
			int ret;

			if (schedule->family_of[i] < 0)
				break;
			family = &schedule->families.at[schedule->family_of[i]];
			if (find_layout(family, encoding->pmu))
				continue;
			ret = layout_read(vec_add(&family->layouts), &asked->machine, encoding->pmu,
					  err);
			if (ret)
				return ret;
		}
	}
	return 0;
}

static void fill_problem(struct family *family, const struct schedule *schedule,
			 struct requested *asked)
{
	for (size_t i = 0; i < asked->events.len; i++) {
		struct requested_event *entry = &asked->events.at[i];

		vec_push(&family->problem.events,
			 (struct pack_event){ &entry->event, entry->leader });
		vec_each(encoding, &entry->event.encodings) {
			struct layout *layout = find_layout(family, encoding->pmu);

			if (layout && schedule->family_of[i] >= 0)
				layout_reserve(layout, encoding);
		}
	}
	family->problem.layouts = family->layouts.at;
	family->problem.layout_count = family->layouts.len;
}

/* The first thing that goes wrong when the bins are opened, or TRIAL_RUNS. */
static enum trial_result try_bins(struct family *family, struct trials *trials)
{
	vec_each(bin, &family->bins) {
		vec_each(layout, &family->layouts) {
			const struct event_encoding *group[GROUP_MAX_EVENTS];
			size_t count = bin_group(&family->problem, bin, layout->pmu, group);
			int code;
			enum trial_result result =
				count ? trials_run(trials, layout, group, count, &code)
				      : TRIAL_RUNS;

			if (result != TRIAL_RUNS)
				return result;
		}
	}
	return TRIAL_RUNS;
}

/* Returns 0, or the kernel's negative errno if some PMU refuses the event. */
static int try_alone(struct family *family, struct trials *trials, int index)
{
	int leader = family->problem.events.at[index].leader, pair[] = { leader, index };
	struct indexes bin = { .at = pair + (leader < 0), .len = leader < 0 ? 1 : 2 };

	vec_each(layout, &family->layouts) {
		const struct event_encoding *group[GROUP_MAX_EVENTS];
		size_t count = bin_group(&family->problem, &bin, layout->pmu, group);
		int code = 0;

		if (count && trials_run(trials, layout, group, count, &code) == TRIAL_REFUSED)
			return code ?: -EINVAL;
	}
	return 0;
}

static bool mark_refused(struct schedule *schedule, size_t family, struct requested *asked,
			 struct trials *trials)
{
	bool any = false;

	for (size_t i = 0; i < asked->events.len; i++) {
		struct event *event = &asked->events.at[i].event;
		int code = 0;

		if (schedule->family_of[i] == (int)family && !event->unsupported)
			code = try_alone(&schedule->families.at[family], trials, (int)i);
		if (!code)
			continue;
		event->unsupported =
			code == -ENOENT || code == -EOPNOTSUPP
				? xstrdup("this CPU cannot count it")
				: xasprintf("the kernel refuses it: %s", strerror(-code));
		any = true;
	}
	return any;
}

/* Returns false if events turned out to be unsupported, so that the sets are out of date. */
static bool solve(struct schedule *schedule, size_t index, struct requested *asked,
		  struct trials *trials)
{
	struct family *family = &schedule->families.at[index];

	fill_problem(family, schedule, asked);
	pack(&family->problem, &family->bins);
	family->failure = try_bins(family, trials);
	if (family->failure == TRIAL_RUNS)
		return true;
	if (mark_refused(schedule, index, asked, trials))
		return false;
	family->problem.check = trials_check;
	family->problem.context = trials;
	pack(&family->problem, &family->bins);
	return true;
}

int schedule_make(struct schedule *schedule, struct requested *asked, struct trials *trials,
		  struct error *err)
{
	bool settled = false;

	while (!settled) {
		int ret;

		schedule_free(schedule);
		schedule->family_of = xcalloc(asked->events.len, sizeof(*schedule->family_of));
		for (size_t i = 0; i < asked->events.len; i++)
			schedule->family_of[i] = -1;
		add_sets(schedule, asked);
		ret = read_layouts(schedule, asked, err);
		if (ret)
			return ret;
		settled = true;
		for (size_t i = 0; i < schedule->families.len && settled; i++)
			settled = solve(schedule, i, asked, trials);
	}
	return 0;
}

size_t family_turns(const struct family *family, const struct pmu *pmu)
{
	const struct event_encoding *group[GROUP_MAX_EVENTS];
	size_t turns = 0;

	for (size_t i = 0; i < family->bins.len; i++)
		turns += bin_group(&family->problem, &family->bins.at[i], pmu, group) &&
			 !group[0]->attr.pinned;
	return turns;
}

size_t schedule_turns(const struct schedule *schedule)
{
	size_t most = 1;

	for (size_t i = 0; i < schedule->families.len; i++) {
		struct family *family = &schedule->families.at[i];

		vec_each(layout, &family->layouts)
			if (layout->general && family_turns(family, layout->pmu) > most)
				most = family_turns(family, layout->pmu);
	}
	return most;
}

void schedule_free(struct schedule *schedule)
{
	vec_each(family, &schedule->families) {
		free(family->name);
		vec_free(&family->layouts);
		vec_each(set, &family->problem.sets)
			vec_free(&set->events);
		vec_free(&family->problem.sets);
		vec_free(&family->problem.events);
		bins_free(&family->bins);
	}
	vec_free(&schedule->families);
	vec_free(&schedule->software);
	free(schedule->family_of);
	schedule->family_of = NULL;
}
