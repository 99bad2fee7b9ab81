#include "plan/requested.h"

#include <errno.h>
#include <strings.h>

#include "base/text.h"

enum { SLOTS_CONFIG = 0x400, SLOTS_COUNTER = 1 << 3 };

int wishes_open(struct wishes *wishes, const struct plan_request *request,
		const struct plan_target *target, struct error *err)
{
	int ret;

	*wishes = (struct wishes){ 0 };
	ret = machine_open(&wishes->machine, target, err);
	return ret
		       ?: library_open(&wishes->library, wishes->machine.resolver,
				       &request->definitions, &request->metric_files, err);
}

void wishes_truncate(struct wishes *wishes, size_t listed, size_t metrics)
{
	wishes->listed.len = listed;
	while (wishes->metrics.len > metrics) {
		struct wished_metric *last = &wishes->metrics.at[--wishes->metrics.len];

		metric_free(last->metric);
		free(last->events);
	}
}

void wishes_close(struct wishes *wishes)
{
	wishes_truncate(wishes, 0, 0);
	vec_free(&wishes->metrics);
	vec_free(&wishes->listed);
	vec_each(group, &wishes->groups)
		vec_free(&group->events);
	vec_free(&wishes->groups);
	vec_each(wished, &wishes->events)
		event_free(&wished->event);
	vec_free(&wishes->events);
	library_free(&wishes->library);
	machine_close(&wishes->machine);
}

const char *modifiers_of(const char *name)
{
	const char *slash = strrchr(name, '/'), *colon = strrchr(name, ':');

	if (slash)
		return slash + 1;
	return colon ?: name + strlen(name);
}

/* Letter case does not matter, but for modifiers: ":h" is not ":H". */
static bool same_name(const char *a, const char *b)
{
	const char *modifiers = modifiers_of(a);

	return strcasecmp(a, b) == 0 && (strspn(modifiers, ":ukhIGHpPSDWebR") < strlen(modifiers) ||
					 strcmp(modifiers, modifiers_of(b)) == 0);
}

int wishes_find_name(const struct wishes *wishes, const char *name)
{
	for (size_t i = 0; i < wishes->events.len; i++)
		if (same_name(wishes->events.at[i].event.name, name))
			return (int)i;
	return -1;
}

/* Whether the two would count the same, whatever they are called. */
static bool same_count(const struct event *a, const struct event *b)
{
	bool same_role = a->role != EVENT_ROLE_OTHER && a->role == b->role;

	if (a->kind != b->kind || a->scale != b->scale)
		return false;
	if (a->kind == EVENT_DURATION || a->kind == EVENT_CGROUP_FILE)
		return a->kind == EVENT_DURATION || a->stat == b->stat;
	if (!a->encodings.len || !b->encodings.len)
		return a->encodings.len == b->encodings.len &&
		       (same_role || same_name(a->name, b->name));
	for (size_t i = 0; i < a->encodings.len && a->encodings.len == b->encodings.len; i++) {
		const struct event_encoding *x = &a->encodings.at[i], *y = &b->encodings.at[i];

		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): attrs start out zeroed */
		if (x->pmu != y->pmu ||
		    (!same_role && memcmp(&x->attr, &y->attr, sizeof(x->attr)) != 0))
			return false;
	}
	return a->encodings.len == b->encodings.len;
}

/* Takes over the event. One that is `distinct` is the same as another only if the names are too. */
static int intern(struct wishes *wishes, struct event *event, bool distinct)
{
	int found = -1;

	for (size_t i = 0; i < wishes->events.len; i++) {
		const struct event *other = &wishes->events.at[i].event;

		if (!same_count(other, event))
			continue;
		if (same_name(other->name, event->name)) {
			found = (int)i;
			break;
		}
		if (found < 0 && !distinct)
			found = (int)i;
	}
	if (found < 0)
		return wishes_append(wishes, event);
	event_free(event);
	*event = (struct event){ 0 };
	return found;
}

/* The slots that a top-down member is a share of: on its PMU, and with its modifiers. */
static int add_leader(struct wishes *wishes, const char *name, struct event_encoding encoding)
{
	const char *modifiers = modifiers_of(name);
	struct event slots = { .unit = xstrdup(""), .scale = 1, .kind = EVENT_COUNTER };

	slots.name = xasprintf("slots%s%s", *modifiers && *modifiers != ':' ? ":" : "", modifiers);
	encoding.attr.config = SLOTS_CONFIG;
	encoding.needs = (struct counter_needs){ .fixed = SLOTS_COUNTER, .topdown = TOPDOWN_SLOTS };
	vec_push(&slots.encodings, encoding);
	return intern(wishes, &slots, false);
}

int wishes_append(struct wishes *wishes, struct event *event)
{
	vec_push(&wishes->events, (struct wished_event){ *event, -1 });
	*event = (struct event){ 0 };
	return (int)wishes->events.len - 1;
}

static void find_leader(struct wishes *wishes, int index)
{
	struct wished_event wished = wishes->events.at[index];

	vec_each(encoding, &wished.event.encodings)
		if (encoding->needs.topdown == TOPDOWN_MEMBER && wished.leader < 0)
			wished.leader = add_leader(wishes, wished.event.name, *encoding);
	wishes->events.at[index].leader = wished.leader;
}

/* One of ours or a vendor's may name what this machine lacks. Only the user's can be mistyped. */
static int resolve_operand(struct wishes *wishes, const char *name,
			   const struct metric_definition *from, struct event *event,
			   struct error *err)
{
	int ret = resolve_event(wishes->machine.resolver, name, from->pmu, event, err);

	if (ret && (from->origin == METRIC_USER || (ret != -ENOENT && !err->usage)))
		return ret;
	if (ret) {
		event_free(event);
		*event = (struct event){ .name = xstrdup(name), .unit = xstrdup(""), .scale = 1 };
		event->unsupported = ret == -ENOENT
					     ? xasprintf("this machine has no event %s", name)
					     : xstrdup(err->text);
	}
	if (from->pmu && !strchr(event->name, '/') && event->encodings.len == 1 &&
	    event->encodings.at[0].pmu->kind == PMU_CORE) {
		const char *modifiers = modifiers_of(event->name);
		char *plain = event->name;

		event->name = xasprintf("%s/%.*s/%s", event->encodings.at[0].pmu->name,
					(int)(modifiers - plain), plain, modifiers + !!*modifiers);
		free(plain);
	}
	return 0;
}

int wishes_operand(struct wishes *wishes, const char *name, const struct metric_definition *from,
		   struct error *err)
{
	int index = from->pmu ? -1 : wishes_find_name(wishes, name);
	struct event event = { 0 };

	if (index >= 0)
		return index;
	index = resolve_operand(wishes, name, from, &event, err);
	if (!index)
		index = intern(wishes, &event,
			       from->origin == METRIC_USER && strstr(name, "name="));
	event_free(&event);
	if (index >= 0)
		find_leader(wishes, index);
	return index;
}

/* Only a leader can say :D or :e to the kernel, but any member may come to lead. */
static void spread_pin(struct event_group *typed)
{
	bool pinned = false, exclusive = false;

	for (int pass = 0; pass < 2; pass++) {
		vec_each(event, &typed->events) {
			vec_each(encoding, &event->encodings) {
				encoding->attr.pinned = pinned |= encoding->attr.pinned;
				encoding->attr.exclusive = exclusive |= encoding->attr.exclusive;
			}
		}
	}
}

static int list_group(struct wishes *wishes, struct event_group *typed, struct error *err)
{
	struct wished_group *group = NULL;

	if (typed->events.len > 1) {
		spread_pin(typed);
		group = vec_add(&wishes->groups);
		*group = (struct wished_group){ .typed = true, .weak = typed->weak };
	}
	vec_each(event, &typed->events) {
		int index = wishes_find_name(wishes, event->name);

		if (index < 0)
			index = wishes_append(wishes, event);
		else if (wishes->events.at[index].event.encodings.len && event->encodings.len &&
			 !same_count(&wishes->events.at[index].event, event))
			return error_usage(err,
					   "'%s' is listed twice, and not as the same event; tell "
					   "them apart with name=",
					   event->name);
		indexes_add(&wishes->listed, index);
		if (group)
			indexes_add(&group->events, index);
		if (wishes->listed.len > PLAN_MAX_COUNTERS)
			return error_usage(err, "more than %d events are listed; ask for fewer",
					   PLAN_MAX_COUNTERS);
	}
	return 0;
}

/* Improves on "unknown event" if the list has a metric in it. */
static void point_at_metric(struct wishes *wishes, const char *text, struct error *err)
{
	const struct metric_definition user = { .origin = METRIC_USER };
	char *copy = xstrdup(text), *rest = copy;

	while (rest) {
		const char *name = text_trim(strsep(&rest, ","));

		if (*name && strstr(err->text, name) && library_find(&wishes->library, name, &user))
			error_usage(err, "'%s' is a metric, not an event; ask for it with -M",
				    name);
	}
	free(copy);
}

int wishes_list(struct wishes *wishes, const char *text, struct error *err)
{
	struct event_list list = { 0 };
	int ret = resolve_list(wishes->machine.resolver, text, &list, err);

	if (ret && err->usage)
		point_at_metric(wishes, text, err);
	for (size_t i = 0; i < list.len && !ret; i++)
		ret = list_group(wishes, &list.at[i], err);
	event_list_free(&list);
	return ret;
}

void wishes_find_leaders(struct wishes *wishes)
{
	vec_each(index, &wishes->listed)
		find_leader(wishes, *index);
}

int wishes_obstacle(const struct wishes *wishes, const struct wished_metric *metric)
{
	for (size_t i = 0; i < metric->metric->value_operands; i++)
		if (wishes->events.at[metric->events[i]].event.unsupported)
			return metric->events[i];
	return -1;
}
