#include "plan/implied.h"

#include "plan/requested_metrics.h"

static const struct event *event_at(const struct requested *asked, int index)
{
	return &asked->events.at[index].event;
}

/* The role that the event would have without its modifiers. */
static enum event_role plain_role(struct requested *asked, const struct event *event)
{
	const char *modifiers = modifiers_of(event->name);
	enum event_role role = event->role;
	struct event plain = { 0 };
	struct error unused;
	char *name;

	if (!*modifiers || role != ROLE_OTHER ||
	    (event->encodings.len && event->encodings.at[0].pmu->kind != PMU_CORE))
		return role;
	name = xstrndup(event->name, modifiers - event->name);
	if (!resolve_event(asked->machine.resolver, name, NULL, &plain, &unused))
		role = plain.role;
	event_free(&plain);
	free(name);
	return role;
}

/* "" for an event that counts everything, however it says so. */
static const char *narrowing(const struct event *event)
{
	const char *modifiers = modifiers_of(event->name);

	return event->role != ROLE_OTHER ? "" : modifiers + (*modifiers == ':');
}

static bool same_pmus(const struct event *a, const struct event *b)
{
	if (!a->encodings.len || !b->encodings.len)
		return true;
	return a->encodings.len == b->encodings.len &&
	       a->encodings.at[0].pmu == b->encodings.at[0].pmu;
}

/* The first listed event of a role. With `like`, it has the same modifiers and PMUs. Or -1. */
static int find_role(struct requested *asked, enum event_role role, const struct event *like)
{
	vec_each(index, &asked->listed) {
		const struct event *event = event_at(asked, *index);

		if (like ? strcmp(narrowing(event), narrowing(like)) == 0 &&
				    same_pmus(event, like) && plain_role(asked, event) == role
			 : event->role == role)
			return *index;
	}
	return -1;
}

void add_ipc_groups(struct requested *asked)
{
	vec_each(index, &asked->listed) {
		const struct event *event = event_at(asked, *index);
		struct requested_group *pair;
		int instructions;

		if (plain_role(asked, event) != ROLE_CYCLES ||
		    find_role(asked, ROLE_CYCLES, event) != *index)
			continue;
		instructions = find_role(asked, ROLE_INSTRUCTIONS, event);
		if (instructions < 0)
			continue;
		pair = vec_add(&asked->groups);
		vec_push(&pair->events, *index);
		vec_push(&pair->events, instructions);
	}
}

/* A built-in formula under another name, over two of our events. -1 keeps the formula's own. */
static int imply(struct requested *asked, const struct metric_definition *model, const char *name,
		 int first, int second, struct error *err)
{
	struct metric_definition definition = *model;
	struct requested_metric *entry;
	int ret;

	if (requested_has_metric(asked, name))
		return 0;
	definition.name = name;
	ret = add_metric(asked, &definition, err);
	if (ret)
		return ret;
	entry = &asked->metrics.at[asked->metrics.len - 1];
	entry->implied = true;
	entry->rate = !model->name;
	for (int i = 0; i < 2; i++) {
		int index = i ? second : first;

		if (index < 0)
			continue;
		entry->events[i] = index;
		free(entry->metric->operands.at[i]);
		entry->metric->operands.at[i] = xstrdup(event_at(asked, index)->name);
	}
	return 0;
}

static const struct metric_definition *built_in(struct requested *asked, const char *name)
{
	return library_find(&asked->library, name,
			    &(struct metric_definition){ .origin = METRIC_BUILT_IN });
}

/* One pair gives "ipc". Several are told apart: "ipc:u", "ipc:k". */
static int imply_ipc(struct requested *asked, struct error *err)
{
	size_t pairs = 0;
	int ret = 0;

	vec_each(group, &asked->groups)
		pairs += !group->typed;
	vec_each(group, &asked->groups) {
		const struct event *cycles;
		const char *suffix;
		char *name;

		if (group->typed || ret)
			continue;
		cycles = event_at(asked, group->events.at[0]);
		suffix = pairs > 1 ? narrowing(cycles) : "";
		if (pairs > 1 && cycles->encodings.len == 1 &&
		    resolver_pmus(asked->machine.resolver)->core_count > 1)
			name = xasprintf("%s/ipc/%s", cycles->encodings.at[0].pmu->name, suffix);
		else
			name = xasprintf("ipc%s%s", *suffix ? ":" : "", suffix);
		ret = imply(asked, built_in(asked, "ipc"), name, group->events.at[1],
			    group->events.at[0], err);
		free(name);
	}
	return ret;
}

static int imply_rate(struct requested *asked, int index, struct error *err)
{
	static const struct metric_definition rate = {
		.formula = "cpu\\-clock / duration_time",
		.description = "Events per second of elapsed time",
		.origin = METRIC_BUILT_IN,
	};
	const struct event *event = event_at(asked, index);
	char *name;
	int ret;

	if (*event->unit || event->unsupported || event->kind == EVENT_DURATION ||
	    (event->kind == EVENT_CGROUP_FILE && cgroup_stat_info(event->stat)->kind != STAT_TOTAL))
		return 0;
	name = xasprintf("%s/s", event->name);
	ret = imply(asked, &rate, name, index, -1, err);
	free(name);
	return ret;
}

int add_implied_metrics(struct requested *asked, struct error *err)
{
	int clock = find_role(asked, ROLE_CLOCK, NULL);
	int cycles = find_role(asked, ROLE_CYCLES, NULL);
	int ret = clock < 0 ? 0 : imply(asked, built_in(asked, "cpus"), "cpus", clock, -1, err);

	if (!ret)
		ret = imply_ipc(asked, err);
	if (!ret && clock >= 0 && cycles >= 0)
		ret = imply(asked, built_in(asked, "ghz"), "ghz", cycles, clock, err);
	for (size_t i = 0; i < asked->listed.len && !ret; i++)
		ret = imply_rate(asked, asked->listed.at[i], err);
	return ret;
}
