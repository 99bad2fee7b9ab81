/* The waits that look idle to the kernel, and are not. */
#pragma once

#include "profile/profile.h"

/* Whether a thread that sleeps below this function waits for a lock. */
bool idle_is_ruled_out(const struct frame *frame);
