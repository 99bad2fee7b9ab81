/* Numbers as people read them. */
#pragma once

struct number_text {
	char text[32];
};

/* value, which is in unit: "12.3k", "1.25s" for nanoseconds, "41.0%". At most 7 columns if < 1e21.
 */
struct number_text number_human(double value, const char *unit);
