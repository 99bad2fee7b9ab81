/*
 * Goes through a window by the hour, and takes minutes and then intervals only where the sums say
 * that something began or ended. Each subject gets its moments, and its findings as they come.
 */
#pragma once

#include "findings/trail.h"

/* `hours` have the subjects read. */
void scan_hours(const struct inquiry *inquiry, const struct step_list *hours,
		struct answer *answer);
