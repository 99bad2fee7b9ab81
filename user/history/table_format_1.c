/* Tables as 0.2.0 recorded them: each number's length is a byte, and zstd packs those. */
#include "history/table_code.h"

enum { FORM_SLOTS = 8 };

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

static struct field_code get_choice(struct reader *in, size_t index)
{
	uint64_t number = get_number(in);
	struct field_code choice = { number % FORM_SLOTS, .distance = number / FORM_SLOTS };

	if (reader_require(in, choice.form <= FORM_RELATIVE && choice.distance <= index &&
				       (choice.form >= FORM_COPY) == (choice.distance != 0)))
		return choice;
	return (struct field_code){ .form = FORM_ZERO };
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
		struct field_code choice = get_choice(&choices, i);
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

bool table_get_format_1(struct table_coder *coder, struct reader in, struct table *table)
{
	struct reader choices, bits;
	size_t lengths = 0;

	table->rows = get_below(&in, TABLE_NUMBERS_MAX + 1);
	table->width = get_below(&in, TABLE_WIDTH_MAX);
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
