/* What an event means, however it was spelled. Only a count of everything has a role: not cycles:u.
 */
#pragma once

/* These numbers are stored. Format 1 has 4 to 9 for cpu-wait and its parts. */
enum event_role {
	ROLE_OTHER,
	ROLE_CLOCK,
	ROLE_CYCLES,
	ROLE_INSTRUCTIONS,
};
