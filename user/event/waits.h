/* The cpu-wait events. BPF measures them at each switch, with no counter. */
#pragma once

#include "event/event.h"

struct wait_event {
	const char *name, *description;
	enum event_role role;
};

/* The total comes first. Ends with an entry that has no name. */
const struct wait_event *wait_events(void);
