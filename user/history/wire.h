/* The numbers, strings and tagged fields that records are made of. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/cpuset.h"
#include "base/vec.h"

enum {
	TEXT_MAX = 4096, /* a cgroup's name may be as long as a path */
};

struct bytes {
	uint8_t *at;
	size_t len, cap;
};

/* Once failed, it stays so and yields zeros, so one check at the end is enough. */
struct reader {
	const uint8_t *at, *end;
	bool failed;
};

static inline uint64_t get_number(struct reader *in)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64 && in->at < in->end; shift += 7) {
		value |= (uint64_t)(*in->at & 0x7f) << shift;
		if (*in->at++ < 0x80)
			return value;
	}
	in->at = in->end;
	in->failed = true;
	return 0;
}

/* Fails the reader unless condition holds, and returns whether it is still good. */
bool reader_require(struct reader *in, bool condition);

/* A number that must be below limit. */
uint64_t get_below(struct reader *in, uint64_t limit);

/* Seven bits a byte, lowest first. */
void put_number(struct bytes *out, uint64_t value);

void put_bytes(struct bytes *out, const void *data, size_t len);

/* The next len bytes, as a reader of their own. */
struct reader get_bytes(struct reader *in, uint64_t len);

/* The bits of a double, which must be finite. */
double get_real(struct reader *in);

/* A string may be NULL. The caller frees the one that it gets. */
void put_string(struct bytes *out, const char *text);
char *get_string(struct reader *in, size_t max);

/* Every CPU is below cpu_limit. get_cpus() adds to set those that `only` has; it may be NULL. */
void put_cpus(struct bytes *out, const struct cpuset *set, int cpu_limit);
void get_cpus(struct reader *in, struct cpuset *set, int cpu_limit, const struct cpuset *only);

/* A tagged field is a tag, a length and that many bytes, so that a reader can skip it. */
void put_field_number(struct bytes *out, int tag, uint64_t value);
void put_field_string(struct bytes *out, int tag, const char *text);
void put_field_bytes(struct bytes *out, int tag, const void *data, size_t len);

/* Takes a field from in, and returns its tag. */
uint64_t get_field(struct reader *in, struct reader *value);
