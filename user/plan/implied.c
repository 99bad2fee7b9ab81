#include "plan/implied.h"

#include "plan/requested_metrics.h"

static const struct event *event_at(const struct wishes *wishes, int index)
{
	return &wishes->events.at[index].event;
}

/* The role that the event would have without its modifiers. */
static enum event_role plain_role(struct wishes *wishes, const struct event *event)
{
	const char *modifiers = modifiers_of(event->name);
	enum event_role role = event->role;
	struct event plain = { 0 };
	struct error unused;
	char *name;

	if (!*modifiers || role != EVENT_ROLE_OTHER ||
	    (event->encodings.len && event->encodings.at[0].pmu->kind != PMU_CORE))
		return role;
	name = xstrndup(event->name, modifiers - event->name);
	if (!resolve_event(wishes->machine.resolver, name, NULL, &plain, &unused))
		role = plain.role;
	event_free(&plain);
	free(name);
	return role;
}

/* "" for an event that counts everything, however it says so. */
static const char *narrowing(const struct event *event)
{
	const char *modifiers = modifiers_of(event->name);

	return event->role != EVENT_ROLE_OTHER ? "" : modifiers + (*modifiers == ':');
}

static bool same_pmus(const struct event *a, const struct event *b)
{
	if (!a->encodings.len || !b->encodings.len)
		return true;
	return a->encodings.len == b->encodings.len &&
	       a->encodings.at[0].pmu == b->encodings.at[0].pmu;
}

/* The first listed event of a role. With `like`, it has the same modifiers and PMUs. Or -1. */
static int find_role(struct wishes *wishes, enum event_role role, const struct event *like)
{
	vec_each(index, &wishes->listed) {
		const struct event *event = event_at(wishes, *index);

		if (like ? strcmp(narrowing(event), narrowing(like)) == 0 &&
				    same_pmus(event, like) && plain_role(wishes, event) == role
			 : event->role == role)
			return *index;
	}
	return -1;
}

void wish_pairs(struct wishes *wishes)
{
	vec_each(index, &wishes->listed) {
		const struct event *event = event_at(wishes, *index);
		struct wished_group *pair;
		int instructions;

		if (plain_role(wishes, event) != EVENT_ROLE_CYCLES ||
		    find_role(wishes, EVENT_ROLE_CYCLES, event) != *index)
			continue;
		instructions = find_role(wishes, EVENT_ROLE_INSTRUCTIONS, event);
		if (instructions < 0)
			continue;
		pair = vec_add(&wishes->groups);
		vec_push(&pair->events, *index);
		vec_push(&pair->events, instructions);
	}
}

/* A built-in formula under another name, over two of our events. -1 keeps the formula's own. */
static int imply(struct wishes *wishes, const struct metric_definition *model, const char *name,
		 int first, int second, struct error *err)
{
	struct metric_definition definition = *model;
	struct wished_metric *wished;
	int ret;

	if (wishes_have_metric(wishes, name))
		return 0;
	definition.name = name;
	ret = wish_metric(wishes, &definition, err);
	if (ret)
		return ret;
	wished = &wishes->metrics.at[wishes->metrics.len - 1];
	wished->implied = true;
	wished->rate = !model->name;
	for (int i = 0; i < 2; i++) {
		int index = i ? second : first;

		if (index < 0)
			continue;
		wished->events[i] = index;
		free(wished->metric->operands.at[i]);
		wished->metric->operands.at[i] = xstrdup(event_at(wishes, index)->name);
	}
	return 0;
}

static const struct metric_definition *built_in(struct wishes *wishes, const char *name)
{
	return library_find(&wishes->library, name,
			    &(struct metric_definition){ .origin = METRIC_BUILT_IN });
}

/* One pair gives "ipc". Several are told apart: "ipc:u", "ipc:k". */
static int imply_ipc(struct wishes *wishes, struct error *err)
{
	size_t pairs = 0;
	int ret = 0;

	vec_each(group, &wishes->groups)
		pairs += !group->typed;
	vec_each(group, &wishes->groups) {
		const struct event *cycles;
		const char *suffix;
		char *name;

		if (group->typed || ret)
			continue;
		cycles = event_at(wishes, group->events.at[0]);
		suffix = pairs > 1 ? narrowing(cycles) : "";
		if (pairs > 1 && cycles->encodings.len == 1 &&
		    resolver_pmus(wishes->machine.resolver)->core_count > 1)
			name = xasprintf("%s/ipc/%s", cycles->encodings.at[0].pmu->name, suffix);
		else
			name = xasprintf("ipc%s%s", *suffix ? ":" : "", suffix);
		ret = imply(wishes, built_in(wishes, "ipc"), name, group->events.at[1],
			    group->events.at[0], err);
		free(name);
	}
	return ret;
}

static int imply_rate(struct wishes *wishes, int index, struct error *err)
{
	static const struct metric_definition rate = {
		.formula = "cpu\\-clock / duration_time",
		.description = "Events per second of elapsed time",
		.origin = METRIC_BUILT_IN,
	};
	const struct event *event = event_at(wishes, index);
	char *name;
	int ret;

	if (*event->unit || event->unsupported || event->kind == EVENT_DURATION)
		return 0;
	name = xasprintf("%s/s", event->name);
	ret = imply(wishes, &rate, name, index, -1, err);
	free(name);
	return ret;
}

int wish_implied_metrics(struct wishes *wishes, struct error *err)
{
	int clock = find_role(wishes, EVENT_ROLE_CLOCK, NULL);
	int cycles = find_role(wishes, EVENT_ROLE_CYCLES, NULL);
	int ret = clock < 0 ? 0 : imply(wishes, built_in(wishes, "cpus"), "cpus", clock, -1, err);

	if (!ret)
		ret = imply_ipc(wishes, err);
	if (!ret && clock >= 0 && cycles >= 0)
		ret = imply(wishes, built_in(wishes, "ghz"), "ghz", cycles, clock, err);
	for (size_t i = 0; i < wishes->listed.len && !ret; i++)
		ret = imply_rate(wishes, wishes->listed.at[i], err);
	return ret;
}
