/* The bytes of the query protocol: frames, and the numbers and strings in them. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cpuset.h"
#include "base/vec.h"

enum {
	FRAME_HEADER = 5, /* the payload's length, then the type */
	FRAME_PAYLOAD_MAX = 4 << 20,
	NUMBER_BYTES_MAX = 10,
	TEXT_MAX = 4096, /* a cgroup's name may be as long as a path */
};

/* A reader skips the types that it does not know. */
enum frame_type {
	FRAME_ERROR = 1,
	FRAME_END,
	FRAME_HELLO,
	FRAME_TOPOLOGY,
	FRAME_CGROUP,
	FRAME_SPAN,
	FRAME_CELLS_VERSION1,
	FRAME_COLUMN,
	FRAME_CELLS,
	FRAME_WAITS,
	FRAME_DATA_DIR,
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

/*
 * Seven bits a byte, lowest first. There must be room for NUMBER_BYTES_MAX; returns the end. The
 * length of a count cannot be predicted, so all but the largest are packed without a branch.
 */
static inline uint8_t *pack_number(uint8_t *at, uint64_t value)
{
	unsigned int more = (63 - __builtin_clzll(value | 1)) * 37 >> 8; /* divided by 7 */

	if (__builtin_expect(more < 8, 1)) {
		value = (value & 0x000000000fffffff) | (value & 0x00fffffff0000000) << 4;
		value = (value & 0x00003fff00003fff) | (value & 0x0fffc0000fffc000) << 2;
		value = (value & 0x007f007f007f007f) | (value & 0x3f803f803f803f80) << 1;
		value = htole64(value | (0x8080808080808080 & ((UINT64_C(1) << 8 * more) - 1)));
		memcpy(at, &value, sizeof(value));
		return at + more + 1;
	}
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)value | 0x80;
	*at++ = (uint8_t)value;
	return at;
}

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
void put_number(struct bytes *out, uint64_t value);

void put_bytes(struct bytes *out, const void *data, size_t len);

/* The next len bytes, as a reader of their own. */
struct reader get_bytes(struct reader *in, uint64_t len);

/* The bits of a double, which must be finite. */
void put_real(struct bytes *out, double value);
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

/* Returns what frame_end() takes. */
size_t frame_begin(struct bytes *out, int type);
void frame_end(struct bytes *out, size_t start);

/* Takes a frame from stream and returns its type, 0 if it is not all there, or -EPROTO. */
int frame_next(struct reader *stream, struct reader *payload);
