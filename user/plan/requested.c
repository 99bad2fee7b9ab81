#include "plan/requested.h"

#include <errno.h>
#include <strings.h>

#include "base/text.h"

enum { SLOTS_CONFIG = 0x400, SLOTS_COUNTER = 1 << 3 };

int requested_open(struct requested *asked, const struct plan_request *request,
		   const struct plan_target *target, struct error *err)
{
	int ret;

	*asked = (struct requested){ 0 };
	ret = machine_open(&asked->machine, target, err);
	return ret
		       ?: library_open(&asked->library, asked->machine.resolver,
				       &request->definitions, &request->metric_files, err);
}

void requested_truncate(struct requested *asked, size_t listed, size_t metrics)
{
	asked->listed.len = listed;
	while (asked->metrics.len > metrics) {
		struct requested_metric *last = &asked->metrics.at[--asked->metrics.len];

		metric_free(last->metric);
		free(last->events);
	}
}

void requested_close(struct requested *asked)
{
	requested_truncate(asked, 0, 0);
	vec_free(&asked->metrics);
	vec_free(&asked->listed);
	vec_each(group, &asked->groups)
		vec_free(&group->events);
	vec_free(&asked->groups);
	vec_each(entry, &asked->events)
		event_free(&entry->event);
	vec_free(&asked->events);
	library_free(&asked->library);
	machine_close(&asked->machine);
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

int requested_find_name(const struct requested *asked, const char *name)
{
	for (size_t i = 0; i < asked->events.len; i++)
		if (same_name(asked->events.at[i].event.name, name))
			return (int)i;
	return -1;
}

/* Whether the two would count the same, whatever they are called. */
static bool same_count(const struct event *a, const struct event *b)
{
	bool same_role = a->role != ROLE_OTHER && a->role == b->role;

	if (a->kind != b->kind || a->scale != b->scale || !event_same_cpus(a, b))
		return false;
	if (a->kind == EVENT_DERIVED)
		return a->derived == b->derived;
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
static int intern(struct requested *asked, struct event *event, bool distinct)
{
	int found = -1;

	for (size_t i = 0; i < asked->events.len; i++) {
		const struct event *other = &asked->events.at[i].event;

		/* A column that was named with name= has no encoding here to compare. */
		if (!same_count(other, event) &&
		    !(i < asked->columns && same_name(other->name, event->name)))
			continue;
		if (same_name(other->name, event->name)) {
			found = (int)i;
			break;
		}
		if (found < 0 && !distinct)
			found = (int)i;
	}
	if (found < 0)
		return requested_append(asked, event);
	event_free(event);
	*event = (struct event){ 0 };
	return found;
}

/* The slots that a top-down member is a share of: on its PMU, and with its modifiers. */
static int add_leader(struct requested *asked, const struct event *member,
		      struct event_encoding encoding)
{
	const char *modifiers = modifiers_of(member->name);
	struct event slots = { .unit = xstrdup(""), .scale = 1, .kind = EVENT_COUNTER };

	slots.name = xasprintf("slots%s%s", *modifiers && *modifiers != ':' ? ":" : "", modifiers);
	if (member->only) {
		slots.only = xcalloc(1, sizeof(*slots.only));
		*slots.only = *member->only;
	}
	encoding.attr.config = SLOTS_CONFIG;
	encoding.needs = (struct counter_needs){ .fixed = SLOTS_COUNTER, .topdown = TOPDOWN_SLOTS };
	vec_push(&slots.encodings, encoding);
	return intern(asked, &slots, false);
}

int requested_append(struct requested *asked, struct event *event)
{
	vec_push(&asked->events, (struct requested_event){ *event, -1 });
	*event = (struct event){ 0 };
	return (int)asked->events.len - 1;
}

static void find_leader(struct requested *asked, int index)
{
	struct requested_event entry = asked->events.at[index];

	vec_each(encoding, &entry.event.encodings)
		if (encoding->needs.topdown == TOPDOWN_MEMBER && entry.leader < 0)
			entry.leader = add_leader(asked, &entry.event, *encoding);
	asked->events.at[index].leader = entry.leader;
}

/* One of ours or a vendor's may name what this machine lacks. Only the user's can be mistyped. */
static int resolve_operand(struct requested *asked, const char *name,
			   const struct metric_definition *from, struct event *event,
			   struct error *err)
{
	int ret = resolve_event(asked->machine.resolver, name, from->pmu, event, err);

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

int requested_operand(struct requested *asked, const char *name,
		      const struct metric_definition *from, struct error *err)
{
	int index = from->pmu ? -1 : requested_find_name(asked, name);
	struct event event = { 0 };

	if (index >= 0)
		return index;
	index = resolve_operand(asked, name, from, &event, err);
	if (!index)
		index = intern(asked, &event, from->origin == METRIC_USER && strstr(name, "name="));
	event_free(&event);
	if (index >= 0)
		find_leader(asked, index);
	return index;
}

/* Only a leader can say :D or :e to the kernel, but any member may come to lead. */
static void copy_pinning(struct event_group *typed)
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

static int list_group(struct requested *asked, struct event_group *typed, struct error *err)
{
	struct requested_group *group = NULL;

	if (typed->events.len > 1) {
		copy_pinning(typed);
		group = vec_add(&asked->groups);
		*group = (struct requested_group){ .typed = true, .weak = typed->weak };
	}
	vec_each(event, &typed->events) {
		int index = requested_find_name(asked, event->name);

		if (index < 0)
			index = requested_append(asked, event);
		else if (asked->events.at[index].event.encodings.len && event->encodings.len &&
			 !same_count(&asked->events.at[index].event, event))
			return error_usage(err,
					   "'%s' is listed twice, and not as the same event; tell "
					   "them apart with name=",
					   event->name);
		indexes_add(&asked->listed, index);
		if (group)
			indexes_add(&group->events, index);
		if (asked->listed.len > PLAN_MAX_COUNTERS)
			return error_usage(err, "more than %d events are listed; ask for fewer",
					   PLAN_MAX_COUNTERS);
	}
	return 0;
}

/* Improves on "unknown event" if the list has a metric in it. */
static void suggest_metric(struct requested *asked, const char *text, struct error *err)
{
	const struct metric_definition user = { .origin = METRIC_USER };
	char *copy = xstrdup(text), *rest = copy;

	while (rest) {
		const char *name = text_trim(strsep(&rest, ","));

		if (*name && strstr(err->text, name) && library_find(&asked->library, name, &user))
			error_usage(err, "'%s' is a metric, not an event; ask for it with -M",
				    name);
	}
	free(copy);
}

int requested_add_list(struct requested *asked, const char *text, struct error *err)
{
	struct event_list list = { 0 };
	int ret = resolve_list(asked->machine.resolver, text, &list, err);

	if (ret && err->usage)
		suggest_metric(asked, text, err);
	for (size_t i = 0; i < list.len && !ret; i++)
		ret = list_group(asked, &list.at[i], err);
	event_list_free(&list);
	return ret;
}

void requested_find_leaders(struct requested *asked)
{
	vec_each(index, &asked->listed)
		find_leader(asked, *index);
}

int first_unsupported(const struct requested *asked, const struct requested_metric *metric)
{
	for (size_t i = 0; i < metric->metric->value_operands; i++)
		if (asked->events.at[metric->events[i]].event.unsupported)
			return metric->events[i];
	return -1;
}
