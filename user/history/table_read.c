#include "history/table_code.h"

struct token_reader {
	const uint8_t *at;
	uint32_t state;
};

struct decoder {
	struct table_coder *coder;
	struct bit_reader bits;
	struct token_reader tokens;
	struct token_list list;
	struct slot_range ranges[TOKENS];
	uint8_t token_of[SLOTS];
};

static inline uint32_t peek_word(const uint8_t *at)
{
	return at[0] | (uint32_t)at[1] << 8;
}

static inline unsigned int get_token(struct token_reader *in, const struct decoder *decoder)
{
	unsigned int slot = in->state % SLOTS, token = decoder->token_of[slot];
	struct slot_range range = decoder->ranges[token];
	uint32_t state = range.count * (in->state / SLOTS) + slot - range.first;
	bool is_low = state < LEAST_STATE;

	in->state = state << 16 * is_low | (peek_word(in->at) & mask_if(is_low));
	in->at += (size_t)2 * is_low;
	return token;
}

/* 0 for token 0. */
static inline uint64_t get_code(struct bit_reader *in, unsigned int token)
{
	uint64_t is_small = mask_if(token <= SMALL_CODES);
	unsigned int length = (token - SMALL_CODES + SMALL_CODE_BITS) & ~is_small;

	return get_of_length(in, length) | ((token - !!token) & is_small);
}

static bool get_token_list(struct decoder *decoder)
{
	struct token_list *list = &decoder->list;

	list->len = get_small(&decoder->bits) + 1;
	for (size_t i = 0, next = 0; i < list->len; i++, next++) {
		next += get_small(&decoder->bits);
		if (next >= TOKENS)
			return false;
		list->token[i] = next;
		list->weight[i] = list->len > 1 ? get_small(&decoder->bits) + 1 : 1;
	}
	share_slots(list, decoder->ranges);
	for (size_t i = 0; i < list->len; i++) {
		struct slot_range range = decoder->ranges[list->token[i]];

		memset(decoder->token_of + range.first, list->token[i], range.count);
	}
	return true;
}

static bool get_field_code(struct decoder *decoder, size_t index, struct field_code *code)
{
	struct bit_reader *in = &decoder->bits;

	*code = (struct field_code){ .form = get_few_bits(in, 1) ? FORM_PLAIN + get_few_bits(in, 2)
								 : FORM_ZERO };
	if (code->form >= FORM_COPY)
		code->distance = get_small(in) + 1;
	if (code->form == FORM_ZERO || code->form == FORM_COPY)
		return code->distance <= index;
	code->guide = get_small(in);
	code->unit = get_large(in) + 1;
	if (code->form == FORM_RUNNING)
		code->start = get_large(in);
	return code->distance <= index && code->guide <= index && get_token_list(decoder);
}

/* The form is a constant in each call, so each has a loop of its own. */
static inline __attribute__((always_inline)) void
get_numbers(struct decoder *decoder, enum form form, const struct field_code *code,
	    const uint64_t *other, size_t len, uint64_t *restrict field)
{
	const uint32_t *listed = decoder->coder->listed.at;
	struct token_reader tokens = decoder->tokens;
	struct bit_reader bits = decoder->bits;
	uint64_t last = code->start;

	for (size_t i = 0; i < len; i++) {
		unsigned int token = get_token(&tokens, decoder);
		uint64_t number = get_code(&bits, token);

		if (form == FORM_PLAIN)
			number *= code->unit;
		else if (form == FORM_RUNNING)
			number = last += unzigzag(number) * code->unit;
		else
			number = other[listed[i]] + unzigzag(number) * code->unit;
		field[listed[i]] = number & mask_if(token);
	}
	decoder->tokens = tokens;
	decoder->bits = bits;
}

static void get_field_numbers(struct decoder *decoder, const struct field_code *code,
			      const uint64_t *const *self, size_t rows, uint64_t *field)
{
	const uint64_t *guide = code->guide ? *(self - code->guide) : NULL;
	size_t len;

	/* Many fields have one number throughout. */
	if (code->form == FORM_RUNNING && decoder->list.len == 1 && decoder->list.token[0] == 1) {
		for (size_t row = 0; row < rows; row++)
			field[row] = code->start & mask_if(!guide || guide[row]);
		return;
	}
	len = list_rows(decoder->coder, guide, rows);
	memset(field, 0, rows * sizeof(*field));
	if (code->form == FORM_PLAIN)
		get_numbers(decoder, FORM_PLAIN, code, NULL, len, field);
	else if (code->form == FORM_RUNNING)
		get_numbers(decoder, FORM_RUNNING, code, NULL, len, field);
	else
		get_numbers(decoder, FORM_RELATIVE, code, *(self - code->distance), len, field);
}

/* The input is followed by room for a whole field, so it is checked once for each. */
static bool get_fields(struct decoder *decoder, size_t bits_len, size_t used, struct table *table)
{
	struct table_coder *coder = decoder->coder;
	size_t rows = table->rows;
	uint64_t *next = vec_reserve(&coder->numbers, (used + 1) * rows);
	const uint64_t **fields = vec_reserve(&coder->fields, table->width);

	table->fields = fields;
	table->zeros = memset(next, 0, rows * sizeof(*next));
	for (size_t i = 0; i < table->width; i++) {
		struct field_code code;

		if (!get_field_code(decoder, i, &code))
			return false;
		if (code.form == FORM_ZERO || code.form == FORM_COPY) {
			fields[i] = code.distance ? fields[i - code.distance] : table->zeros;
		} else if (used--) {
			fields[i] = next += rows;
			get_field_numbers(decoder, &code, &fields[i], rows, next);
		} else {
			return false;
		}
		if (decoder->bits.position > bits_len * 8 ||
		    decoder->tokens.at > coder->bits.at + coder->bits.len)
			return false;
	}
	return decoder->tokens.state == LEAST_STATE;
}

bool table_get(struct table_coder *coder, struct reader in, struct table *table)
{
	struct decoder decoder;
	size_t used, bits_len, len, slack;
	uint8_t *bytes;

	if (in.at == in.end || *in.at)
		return table_get_format_1(coder, in, table);
	in.at++;
	table->rows = get_below(&in, TABLE_NUMBERS_MAX + 1);
	table->width = get_below(&in, TABLE_WIDTH_MAX);
	used = get_below(&in, table->width + 1);
	bits_len = get_number(&in);
	len = in.end - in.at;
	if (!reader_require(&in, table->rows * table->width <= TABLE_NUMBERS_MAX &&
					 len >= sizeof(uint32_t) &&
					 bits_len <= len - sizeof(uint32_t)))
		return false;
	slack = table->rows * sizeof(uint64_t) + FIELD_HEAD_BYTES;
	bytes = memcpy(vec_reserve(&coder->bits, len + slack), in.at, len);
	memset(bytes + len, 0, slack);
	coder->bits.len = len;
	decoder.coder = coder;
	decoder.bits = (struct bit_reader){ bytes, 0 };
	bytes += bits_len;
	decoder.tokens = (struct token_reader){ bytes + sizeof(uint32_t),
						peek_word(bytes) << 16 | peek_word(bytes + 2) };
	return get_fields(&decoder, bits_len, used, table);
}
