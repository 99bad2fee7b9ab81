/* What a source has of one counter. */
#pragma once

#include <stdint.h>

/* Over the time for which one owner had one CPU. Times are nanoseconds. */
struct reading {
	uint64_t value, enabled, running;
};
