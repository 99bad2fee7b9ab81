/* What an event means, however it was spelled. Only a count of everything has a role: not cycles:u.
 */
#pragma once

/* These numbers are sent to clients and stored, so new ones go at the end. */
enum event_role {
	ROLE_OTHER,
	ROLE_CLOCK,
	ROLE_CYCLES,
	ROLE_INSTRUCTIONS,
	/* cpu-wait, and its five parts. They are charged to cgroups, and have no counter. */
	ROLE_WAIT,
	ROLE_WAIT_NEIGHBOURS,
	ROLE_WAIT_SELF,
	ROLE_WAIT_THROTTLED,
	ROLE_WAIT_IDLE,
	ROLE_WAIT_UNKNOWN,
};
