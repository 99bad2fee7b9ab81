#include "history/table.h"

#include <endian.h>
#include <sys/param.h>

#include "base/prefetch.h"

/* Stored data has these numbers. */
enum form { FORM_ZERO, FORM_PLAIN, FORM_RUNNING, FORM_COPY, FORM_RELATIVE, FORM_SLOTS = 8 };

/* One load or store of 64 bits moves this many, wherever in a byte they start. */
enum { BITS_AT_ONCE = 56, SAMPLES = 12, WIDTH_MAX = 1 << 15 };

/* `distance` is how many fields before it is the one that a copy or a relative field refers to. */
struct choice {
	enum form form;
	size_t distance;
};

struct bit_writer {
	uint8_t *at;
	uint64_t pending;
	unsigned int count;
};

struct bit_reader {
	const uint8_t *bytes;
	size_t position;
};

void table_coder_free(struct table_coder *coder)
{
	compressor_free(&coder->compressor);
	vec_free(&coder->lengths);
	vec_free(&coder->bits);
	vec_free(&coder->numbers);
	vec_free(&coder->fields);
}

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

static inline void put_bits(struct bit_writer *out, uint64_t bits, unsigned int count)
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

/* Returns the length, which implies the highest bit. */
static inline unsigned int put_lower_bits(struct bit_writer *out, uint64_t number)
{
	unsigned int length = bit_length(number), count = length - !!length;

	if (__builtin_expect(count > BITS_AT_ONCE, 0)) {
		put_bits(out, number, BITS_AT_ONCE);
		number >>= BITS_AT_ONCE;
		count -= BITS_AT_ONCE;
	}
	put_bits(out, number, count);
	return length;
}

/* Over some of the rows: the bits of a field less `other`, or with NULL less its own last number.
 */
static size_t sample_cost(const uint64_t *field, const uint64_t *other, size_t rows, size_t *plain)
{
	size_t cost = 0, taken = 0;
	uint64_t last = 0;

	*plain = 0;
	for (size_t row = 0; row < rows && taken < SAMPLES; row++) {
		if (!field[row])
			continue;
		cost += bit_length(zigzag(field[row] - (other ? other[row] : last))) + 1;
		*plain += bit_length(field[row]);
		last = field[row];
		taken++;
	}
	return cost;
}

static struct choice choose(const uint64_t *const *fields, size_t index, size_t rows, size_t stride)
{
	const uint64_t *field = fields[index];
	size_t distances[] = { 1, stride }, plain, cost = sample_cost(field, NULL, rows, &plain);
	struct choice best = { cost < plain ? FORM_RUNNING : FORM_PLAIN, 0 };
	size_t least = MIN(cost, plain);

	while (distances[1] <= index && !fields[index - distances[1]])
		distances[1] += stride;
	for (size_t i = 0; i < ARRAY_SIZE(distances); i++) {
		const uint64_t *other = distances[i] <= index ? fields[index - distances[i]] : NULL;

		if (!other)
			continue;
		if (memcmp(field, other, rows * sizeof(*field)) == 0)
			return (struct choice){ FORM_COPY, distances[i] };
		cost = sample_cost(field, other, rows, &plain);
		if (cost < least) {
			least = cost;
			best = (struct choice){ FORM_RELATIVE, distances[i] };
		}
	}
	return best;
}

/* In a field of differences, the length 0 stands for a number that is itself 0. */
static void put_field(struct table_coder *coder, struct bit_writer *writer, size_t index,
		      size_t rows, struct choice choice)
{
	const uint64_t *field = coder->fields.at[index];
	const uint64_t *other = coder->fields.at[index - choice.distance];
	uint8_t *lengths = coder->lengths.at + coder->lengths.len;
	struct bit_writer out = *writer;
	uint64_t last = 0;

	for (size_t row = 0; choice.form == FORM_PLAIN && row < rows; row++)
		lengths[row] = put_lower_bits(&out, field[row]);
	for (size_t row = 0; choice.form != FORM_PLAIN && row < rows; row++) {
		uint64_t number = field[row], base = choice.distance ? other[row] : last;
		uint64_t difference = (number - base) & mask_if(number);

		lengths[row] = !!number + put_lower_bits(&out, zigzag(difference));
		last += difference;
	}
	coder->lengths.len += rows;
	*writer = out;
}

/* Most fields are all 0, and get NULL. Returns how many are not. */
static size_t transpose(struct table_coder *coder, const struct table_rows *rows)
{
	typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
	size_t width = rows->width, len = rows->len, used = 0;
	uint64_t *any = xcalloc(width, sizeof(*any)), *next;

	for (size_t row = 0; row < len; row++) {
		const uint64_t *numbers = rows->at[row];

		if (width * sizeof(*numbers) > CACHE_LINE)
			prefetch(rows->at[MIN(row + 4, len - 1)], width * sizeof(*numbers));
		for (size_t i = 0; i + 1 < width; i += 2)
			*(pair *)&any[i] |= *(const pair *)&numbers[i];
		any[width - 1] |= numbers[width - 1];
	}
	for (size_t i = 0; i < width; i++)
		used += any[i] != 0;
	next = vec_reserve(&coder->numbers, used * len);
	vec_reserve(&coder->fields, width);
	for (size_t i = 0; i < width; i++) {
		coder->fields.at[i] = any[i] ? next : NULL;
		for (size_t row = 0; any[i] && row < len; row++)
			*next++ = rows->at[row][i];
	}
	free(any);
	return used;
}

void table_put(struct table_coder *coder, struct bytes *out, const struct table_rows *rows)
{
	size_t numbers = transpose(coder, rows) * rows->len;
	struct bit_writer writer = { vec_reserve(&coder->bits, (numbers + 1) * sizeof(uint64_t)), 0,
				     0 };

	vec_reserve(&coder->lengths, numbers);
	coder->lengths.len = 0;
	put_number(out, rows->len);
	put_number(out, rows->width);
	for (size_t i = 0; i < rows->width; i++) {
		struct choice choice = { FORM_ZERO, 0 };

		if (coder->fields.at[i])
			choice = choose(coder->fields.at, i, rows->len, rows->stride);
		put_number(out, choice.distance * FORM_SLOTS + choice.form);
		if (choice.form != FORM_ZERO && choice.form != FORM_COPY)
			put_field(coder, &writer, i, rows->len, choice);
	}
	coder->bits.len = writer.at - coder->bits.at + (writer.count != 0);
	put_number(out, coder->bits.len);
	put_bytes(out, coder->bits.at, coder->bits.len);
	compress_bytes(&coder->compressor, out, &coder->lengths);
}

static inline uint64_t get_bits(struct bit_reader *in, unsigned int count)
{
	uint64_t word;

	memcpy(&word, in->bytes + in->position / 8, sizeof(word));
	word = le64toh(word) >> in->position % 8;
	in->position += count;
	return word & ((UINT64_C(1) << count) - 1);
}

/* Any length is safe. One that no writer makes gives some number, as any other bits would. */
static inline uint64_t get_of_length(struct bit_reader *in, unsigned int length)
{
	unsigned int count = (length - !!length) % 64;
	uint64_t number = (uint64_t) !!length << count;

	if (__builtin_expect(count <= BITS_AT_ONCE, 1))
		return number | get_bits(in, count);
	number |= get_bits(in, BITS_AT_ONCE);
	return number | get_bits(in, count - BITS_AT_ONCE) << BITS_AT_ONCE;
}

/* 0 for a number that is itself 0. */
static inline uint64_t get_difference(struct bit_reader *in, unsigned int length)
{
	return unzigzag(get_of_length(in, length - !!length));
}

static void get_field_numbers(struct bit_reader *reader, const uint8_t *lengths, size_t rows,
			      enum form form, const uint64_t *other, uint64_t *field)
{
	struct bit_reader in = *reader;
	uint64_t last = 0;

	for (size_t row = 0; form == FORM_PLAIN && row < rows; row++)
		field[row] = get_of_length(&in, lengths[row]);
	for (size_t row = 0; form == FORM_RELATIVE && row < rows; row++)
		field[row] =
			(other[row] + get_difference(&in, lengths[row])) & mask_if(lengths[row]);
	for (size_t row = 0; form == FORM_RUNNING && row < rows; row++) {
		last += get_difference(&in, lengths[row]);
		field[row] = last & mask_if(lengths[row]);
	}
	*reader = in;
}

static struct choice get_choice(struct reader *in, size_t index)
{
	uint64_t number = get_number(in);
	struct choice choice = { number % FORM_SLOTS, number / FORM_SLOTS };

	if (reader_require(in, choice.form <= FORM_RELATIVE && choice.distance <= index &&
				       (choice.form >= FORM_COPY) == (choice.distance != 0)))
		return choice;
	return (struct choice){ FORM_ZERO, 0 };
}

/* The bits are followed by room for a whole field, so they are checked once for each. */
static bool get_fields(struct table_coder *coder, struct reader choices, struct table *table)
{
	size_t rows = table->rows;
	uint64_t *next = vec_reserve(&coder->numbers, rows + coder->lengths.len);
	const uint64_t **fields = vec_reserve(&coder->fields, table->width);
	const uint8_t *lengths = coder->lengths.at;
	struct bit_reader in = { coder->bits.at, 0 };

	table->fields = fields;
	table->zeros = memset(next, 0, rows * sizeof(*next));
	for (size_t i = 0; i < table->width && in.position <= coder->bits.len * 8; i++) {
		struct choice choice = get_choice(&choices, i);
		const uint64_t *other = choice.distance ? fields[i - choice.distance] : NULL;

		if (choice.form == FORM_ZERO || choice.form == FORM_COPY) {
			fields[i] = other ?: table->zeros;
			continue;
		}
		fields[i] = next += rows;
		get_field_numbers(&in, lengths, rows, choice.form, other, next);
		lengths += rows;
	}
	return in.position <= coder->bits.len * 8;
}

bool table_get(struct table_coder *coder, struct reader in, struct table *table)
{
	struct reader choices, bits;
	size_t lengths = 0;

	table->rows = get_below(&in, TABLE_NUMBERS_MAX + 1);
	table->width = get_below(&in, WIDTH_MAX);
	reader_require(&in, table->rows * table->width <= TABLE_NUMBERS_MAX);
	choices = in;
	for (size_t i = 0; i < table->width && !in.failed; i++) {
		enum form form = get_choice(&in, i).form;

		lengths += form == FORM_ZERO || form == FORM_COPY ? 0 : table->rows;
	}
	bits = get_bytes(&in, get_number(&in));
	if (in.failed || !decompress_bytes(&coder->compressor, &coder->lengths, in, lengths) ||
	    coder->lengths.len != lengths)
		return false;
	coder->bits.len = 0;
	vec_reserve(&coder->bits, (bits.end - bits.at) + (table->rows + 2) * sizeof(uint64_t));
	put_bytes(&coder->bits, bits.at, bits.end - bits.at);
	return get_fields(coder, choices, table);
}
