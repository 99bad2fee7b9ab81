#include "event/event.h"

bool event_same_cpus(const struct event *a, const struct event *b)
{
	if (!a->only || !b->only)
		return a->only == b->only;
	return a->only->pmu == b->only->pmu && cpuset_equal(&a->only->cpus, &b->only->cpus);
}

void event_free(struct event *event)
{
	free(event->only);
	free(event->name);
	free(event->unit);
	free(event->unsupported);
	vec_free(&event->encodings);
	*event = (struct event){ 0 };
}

void event_list_free(struct event_list *list)
{
	vec_each(group, list) {
		vec_each(event, &group->events)
			event_free(event);
		vec_free(&group->events);
	}
	vec_free(list);
}
