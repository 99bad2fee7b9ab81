#include "event/event.h"

void event_free(struct event *event)
{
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
