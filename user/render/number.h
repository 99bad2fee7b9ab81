/* Numbers as people read them. */
#pragma once

#include <stdint.h>

struct number_text {
	char text[32];
};

/*
 * value, which is in unit: "12.3k", "1.25s" for nanoseconds, "41.0%". At most 7 columns if < 1e21.
 */
struct number_text number_human(double value, const char *unit);

/* A count of things: whole up to five digits, and as number_human() spells it above. */
struct number_text number_count(uint64_t count);
