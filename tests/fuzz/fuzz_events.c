/* Lists of events and the operands of metrics, on a described Intel server. */
#include <assert.h>

#include "event/resolver.h"
#include "fuzz/fuzz.h"

static void check_event(const struct event *event)
{
	bool counted = event->kind == EVENT_COUNTER || event->kind == EVENT_UNCORE;

	assert(*event->name && event->unit && event->scale != 0);
	assert((event->encodings.len > 0) == (counted && !event->unsupported));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct host_paths paths = { .sysfs = "build/fixtures/intel-sysfs",
						 .cpuid = "GenuineIntel-6-8F-8",
						 .catalog = "tests/fixtures/catalog" };
	static struct resolver *resolver;
	struct event_list list = { 0 };
	char *text = fuzz_text(data, size);
	struct error err = { 0 };
	struct event event;

	if (!resolver && resolver_new(&resolver, &paths, &err) < 0)
		abort();
	if (resolve_list(resolver, text, &list, &err) < 0) {
		assert(*err.text);
	} else {
		vec_each(group, &list) {
			assert(group->events.len > 0);
			vec_each(member, &group->events)
				check_event(member);
		}
	}
	if (resolve_event(resolver, text, NULL, &event, &err) == 0)
		check_event(&event);
	event_free(&event);
	event_list_free(&list);
	free(text);
	return 0;
}
