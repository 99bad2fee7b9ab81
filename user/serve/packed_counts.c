#include "serve/packed_counts.h"

#include <string.h>

#include "base/mem.h"

/* Each count is a byte with a bit for each field that is not as expected, and then those fields. */
enum { VALUE = 1, ENABLED = 2, RUNNING = 4, UNCOUNTED = 8, DOUBT = 16 };

static unsigned int unexpected_fields(const struct count *count, uint64_t last_enabled)
{
	return (count->value ? VALUE : 0) | (count->enabled != last_enabled ? ENABLED : 0) |
	       (count->running != count->enabled ? RUNNING : 0) |
	       (count->uncounted ? UNCOUNTED : 0) | (count->doubt ? DOUBT : 0);
}

static uint8_t *put(uint8_t *at, bool wanted, uint64_t number)
{
	memcpy(at, &number, sizeof(number));
	return at + wanted * sizeof(number);
}

void counts_pack(struct packed_counts **packed, const struct count *counts, size_t len)
{
	uint8_t bytes[len * (1 + sizeof(*counts)) + 1], *at = bytes;

	for (size_t i = 0; i < len; i++) {
		unsigned int fields = unexpected_fields(&counts[i], i ? counts[i - 1].enabled : 0);

		*at++ = fields;
		at = put(at, fields & VALUE, counts[i].value);
		at = put(at, fields & ENABLED, counts[i].enabled);
		at = put(at, fields & RUNNING, counts[i].running);
		at = put(at, fields & UNCOUNTED, counts[i].uncounted);
		at = put(at, fields & DOUBT, counts[i].doubt);
	}
	*packed = memcpy(xreallocarray(*packed, at - bytes, 1), bytes, at - bytes);
}

static uint64_t get(const uint8_t **at, bool present, uint64_t expected)
{
	uint64_t number;

	if (!present)
		return expected;
	memcpy(&number, *at, sizeof(number));
	*at += sizeof(number);
	return number;
}

struct count *counts_unpack(const struct packed_counts *packed, struct count *counts, size_t len)
{
	const uint8_t *at = (const uint8_t *)packed;
	uint64_t enabled = 0;

	for (size_t i = 0; i < len; i++) {
		unsigned int fields = packed ? *at++ : 0;

		counts[i].value = get(&at, fields & VALUE, 0);
		counts[i].enabled = enabled = get(&at, fields & ENABLED, enabled);
		counts[i].running = get(&at, fields & RUNNING, enabled);
		counts[i].uncounted = get(&at, fields & UNCOUNTED, 0);
		counts[i].doubt = get(&at, fields & DOUBT, 0);
	}
	return counts;
}
