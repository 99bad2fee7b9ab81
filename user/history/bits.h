/* Numbers of any width, one after the other, lowest bit first. The caller sees to the room. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* One load or store of 64 bits moves this many, wherever in a byte they start. */
enum { BITS_AT_ONCE = 56 };

struct bit_writer {
	uint8_t *at;
	uint64_t pending;
	unsigned int count;
};

struct bit_reader {
	const uint8_t *bytes;
	size_t position;
};

static inline unsigned int bit_length(uint64_t number)
{
	return 64 - __builtin_clzll(number | 1) - !number;
}

/* Which numbers are 0 is as good as random, so the loops over them do without a branch. */
static inline uint64_t mask_if(bool condition)
{
	return -(uint64_t)condition;
}

static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

static inline void put_few_bits(struct bit_writer *out, uint64_t bits, unsigned int count)
{
	uint64_t word;

	out->pending |= (bits & ((UINT64_C(1) << count) - 1)) << out->count;
	out->count += count;
	word = htole64(out->pending);
	memcpy(out->at, &word, sizeof(word));
	out->at += out->count / 8;
	out->pending >>= out->count & ~7U;
	out->count %= 8;
}

/* The lowest `count` of them, which is under 64. */
static inline void put_bits(struct bit_writer *out, uint64_t bits, unsigned int count)
{
	if (__builtin_expect(count > BITS_AT_ONCE, 0)) {
		put_few_bits(out, bits, BITS_AT_ONCE);
		bits >>= BITS_AT_ONCE;
		count -= BITS_AT_ONCE;
	}
	put_few_bits(out, bits, count);
}

static inline uint64_t get_few_bits(struct bit_reader *in, unsigned int count)
{
	uint64_t word;

	memcpy(&word, in->bytes + in->position / 8, sizeof(word));
	word = le64toh(word) >> in->position % 8;
	in->position += count;
	return word & ((UINT64_C(1) << count) - 1);
}

static inline uint64_t get_bits(struct bit_reader *in, unsigned int count)
{
	uint64_t low;

	if (__builtin_expect(count <= BITS_AT_ONCE, 1))
		return get_few_bits(in, count);
	low = get_few_bits(in, BITS_AT_ONCE);
	return low | get_few_bits(in, count - BITS_AT_ONCE) << BITS_AT_ONCE;
}

/* A length implies the highest bit. One that no writer makes gives some number, and is safe. */
static inline uint64_t get_of_length(struct bit_reader *in, unsigned int length)
{
	unsigned int count = (length - !!length) % 64;

	return (uint64_t) !!length << count | get_bits(in, count);
}

/* Elias's gamma code of the number plus 1. It is under 2^16, and 0 takes one bit. */
static inline void put_small(struct bit_writer *out, unsigned int number)
{
	unsigned int count = bit_length(number + 1) - 1;

	put_few_bits(out, 1U << count, count + 1);
	put_few_bits(out, number + 1, count);
}

static inline unsigned int get_small(struct bit_reader *in)
{
	unsigned int count = 0;

	while (count < 16 && !get_few_bits(in, 1))
		count++;
	return (unsigned int)get_of_length(in, count + 1) - 1;
}

/* Any number: its length, and then its bits. */
static inline void put_large(struct bit_writer *out, uint64_t number)
{
	put_small(out, bit_length(number));
	put_bits(out, number, bit_length(number) - !!number);
}

static inline uint64_t get_large(struct bit_reader *in)
{
	return get_of_length(in, get_small(in));
}
