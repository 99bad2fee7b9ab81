#include "history/wire.h"

#include <math.h>

bool reader_require(struct reader *in, bool condition)
{
	if (!condition) {
		in->at = in->end;
		in->failed = true;
	}
	return !in->failed;
}

uint64_t get_below(struct reader *in, uint64_t limit)
{
	uint64_t value = get_number(in);

	return reader_require(in, value < limit) ? value : 0;
}

void put_number(struct bytes *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vec_push(out, (uint8_t)value | 0x80);
	vec_push(out, (uint8_t)value);
}

void put_bytes(struct bytes *out, const void *data, size_t len)
{
	vec_reserve(out, out->len + len);
	memcpy(out->at + out->len, data ?: "", len);
	out->len += len;
}

struct reader get_bytes(struct reader *in, uint64_t len)
{
	if (!reader_require(in, len <= (size_t)(in->end - in->at)))
		len = 0;
	in->at += len;
	return (struct reader){ in->at - len, in->at, false };
}

double get_real(struct reader *in)
{
	uint64_t bits = get_number(in);
	double value;

	memcpy(&value, &bits, sizeof(value));
	return reader_require(in, isfinite(value)) ? value : 0;
}

void put_string(struct bytes *out, const char *text)
{
	size_t len = text ? strlen(text) : 0;

	put_number(out, text ? len + 1 : 0);
	put_bytes(out, text, len);
}

char *get_string(struct reader *in, size_t max)
{
	size_t len = get_below(in, max + 2);
	const char *text = (const char *)in->at;

	if (!len-- ||
	    !reader_require(in, len <= (size_t)(in->end - in->at) && !memchr(text, 0, len)))
		return NULL;
	in->at += len;
	return xstrndup(text, len);
}

void put_cpus(struct bytes *out, const struct cpuset *set, int cpu_limit)
{
	for (int word = 0; word * 64 < cpu_limit; word++)
		put_number(out, set->bits[word]);
}

void get_cpus(struct reader *in, struct cpuset *set, int cpu_limit, const struct cpuset *only)
{
	for (int word = 0; word * 64 < cpu_limit; word++) {
		int room = cpu_limit - word * 64;
		uint64_t bits = room < 64 ? get_below(in, UINT64_C(1) << room) : get_number(in);

		set->bits[word] |= only ? bits & only->bits[word] : bits;
	}
}

static size_t number_bytes(uint64_t value)
{
	return (63 - __builtin_clzll(value | 1)) / 7 + 1;
}

void put_field_number(struct bytes *out, int tag, uint64_t value)
{
	put_number(out, tag);
	put_number(out, number_bytes(value));
	put_number(out, value);
}

void put_field_string(struct bytes *out, int tag, const char *text)
{
	if (!text)
		return;
	put_number(out, tag);
	put_number(out, number_bytes(strlen(text) + 1) + strlen(text));
	put_string(out, text);
}

void put_field_bytes(struct bytes *out, int tag, const void *data, size_t len)
{
	put_number(out, tag);
	put_number(out, len);
	put_bytes(out, data, len);
}

uint64_t get_field(struct reader *in, struct reader *value)
{
	uint64_t tag = get_number(in);

	*value = get_bytes(in, get_number(in));
	return in->failed ? 0 : tag;
}
