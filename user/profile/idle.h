/* Tells a thread that waits for work from one that is blocked. */
#pragma once

#include "profile/profile.h"

/* Which of a few known functions this is. Work it out once for each frame. */
struct idle_traits {
	uint32_t callers, callees; /* a bit for each rule */
	bool waits_for_work, rests, contends;
};

struct idle_traits idle_traits_of(const struct frame *frame);

/* False whenever the stack does not prove it. traits has an item for each frame, by its index. */
bool idle_is_certain(const struct stack *stack, const struct idle_traits *traits);
