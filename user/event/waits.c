#include "event/waits.h"

const struct wait_event *wait_events(void)
{
	static const struct wait_event events[] = {
		{ "cpu-wait", "Time for which tasks were runnable and not running", ROLE_WAIT },
		{ "cpu-wait-neighbours", "The part of cpu-wait in which another cgroup had the CPU",
		  ROLE_WAIT_NEIGHBOURS },
		{ "cpu-wait-self", "The part of cpu-wait in which the cgroup itself had the CPU",
		  ROLE_WAIT_SELF },
		{ "cpu-wait-throttled", "The part of cpu-wait that a CPU limit caused",
		  ROLE_WAIT_THROTTLED },
		{ "cpu-wait-idle", "The part of cpu-wait in which the CPU was waking up",
		  ROLE_WAIT_IDLE },
		{ "cpu-wait-unknown", "The part of cpu-wait that has no known cause",
		  ROLE_WAIT_UNKNOWN },
		{ 0 },
	};

	return events;
}
