#include <math.h>
#include <sys/param.h>

#include "history/table_code.h"

/* A field is compared with at most this many of the distinct ones before it. */
enum { SAMPLES = 16, CANDIDATES = 48 };

/* A field that is stored, and so may be referred to. */
struct stored_field {
	size_t index, nonzero;
	const uint64_t *present; /* a bit for each row that is not 0 */
};

struct packer {
	struct table_coder *coder;
	const struct table_rows *rows;
	struct bit_writer bits;
	struct stored_field *stored;
	size_t used, words; /* how many are stored; the length of each one's `present` */
	VEC(struct slot_range) tokens;
};

void table_coder_free(struct table_coder *coder)
{
	compressor_free(&coder->compressor);
	vec_free(&coder->lengths);
	vec_free(&coder->bits);
	vec_free(&coder->numbers);
	vec_free(&coder->fields);
	vec_free(&coder->listed);
}

/* Over some of the rows: the bits of a field less `other`, or with NULL less its last number. */
static size_t sample_cost(const uint64_t *field, const uint64_t *other, size_t rows, size_t *plain)
{
	size_t cost = 0, taken = 0;
	uint64_t last = 0;

	*plain = 0;
	for (size_t row = 0; row < rows && taken < SAMPLES; row++) {
		uint64_t base = other ? other[row] : last ?: field[row];

		if (!field[row])
			continue;
		/* The lengths of differences vary more, which takes about a bit. */
		cost += field[row] == base ? 0 : bit_length(zigzag(field[row] - base)) + 1;
		*plain += bit_length(field[row]);
		last = field[row];
		taken++;
	}
	return cost;
}

static void choose_form(const struct packer *packer, size_t index, struct field_code *code)
{
	const uint64_t *const *fields = packer->coder->fields.at;
	size_t distances[] = { 1, packer->rows->stride }, rows = packer->rows->len, plain;
	size_t cost = sample_cost(fields[index], NULL, rows, &plain), least = MIN(cost, plain);

	/* The first running difference is free only because the start is stored. */
	code->form = cost + plain / SAMPLES < plain ? FORM_RUNNING : FORM_PLAIN;
	while (distances[1] <= index && !fields[index - distances[1]])
		distances[1] += packer->rows->stride;
	for (size_t i = 0; i < ARRAY_SIZE(distances); i++) {
		const uint64_t *other = distances[i] <= index ? fields[index - distances[i]] : NULL;

		cost = other ? sample_cost(fields[index], other, rows, &plain) : SIZE_MAX;
		if (cost < least) {
			least = cost;
			code->form = FORM_RELATIVE;
			code->distance = distances[i];
		}
	}
}

static bool is_subset(const uint64_t *some, const uint64_t *all, size_t words)
{
	for (size_t i = 0; i < words; i++)
		if (some[i] & ~all[i])
			return false;
	return true;
}

static void choose_guide(const struct packer *packer, const struct stored_field *field,
			 struct field_code *code)
{
	size_t fewest = packer->rows->len;

	for (size_t back = 1; back <= MIN(packer->used, CANDIDATES); back++) {
		const struct stored_field *other = &packer->stored[packer->used - back];

		if (other->nonzero < fewest &&
		    is_subset(field->present, other->present, packer->words)) {
			fewest = other->nonzero;
			code->guide = field->index - other->index;
		}
	}
}

/* The distance of the nearest field that is the same, or 0. Then the two share their numbers. */
static unsigned int find_copy(const struct packer *packer, size_t index)
{
	const uint64_t **fields = packer->coder->fields.at;

	for (size_t back = 1; back <= MIN(packer->used, CANDIDATES); back++) {
		const uint64_t *other = fields[packer->stored[packer->used - back].index];
		unsigned int distance = 1;

		if (memcmp(fields[index], other, packer->rows->len * sizeof(*other)) != 0)
			continue;
		while (fields[index - distance] != other)
			distance++;
		fields[index] = other;
		return distance;
	}
	return 0;
}

static uint64_t magnitude(uint64_t number, bool is_signed)
{
	return is_signed && (int64_t)number < 0 ? -number : number;
}

/* Divides them by their greatest common divisor, which it returns. */
static uint64_t divide(uint64_t *numbers, size_t len, bool are_signed)
{
	uint64_t unit = 0;

	for (size_t i = 0; i < len && unit != 1; i++) {
		for (uint64_t number = magnitude(numbers[i], are_signed), rest; number;
		     number = rest) {
			rest = unit % number;
			unit = number;
		}
	}
	for (size_t i = 0; i < len && unit > 1; i++) {
		uint64_t size = magnitude(numbers[i], are_signed);

		numbers[i] = size == numbers[i] ? size / unit : -(size / unit);
	}
	return unit ?: 1;
}

/* Gives each listed row its number or its difference, in units; or 0 if its number is 0. */
static void find_codes(const struct packer *packer, size_t index, struct field_code *code,
		       size_t len, uint64_t *codes)
{
	const uint64_t *field = packer->coder->fields.at[index];
	const uint64_t *other = packer->coder->fields.at[index - code->distance];
	const uint32_t *listed = packer->coder->listed.at;
	uint64_t last = 0;

	for (size_t i = 0; code->form == FORM_RUNNING && !last; i++)
		last = code->start = field[listed[i]];
	for (size_t i = 0; i < len; i++) {
		uint64_t number = field[listed[i]];

		codes[i] = (number - (code->distance ? other[listed[i]] : last)) & mask_if(number);
		last += code->form == FORM_RUNNING ? codes[i] : 0;
	}
	code->unit = divide(codes, len, code->form != FORM_PLAIN);
	for (size_t i = 0; code->form != FORM_PLAIN && i < len; i++)
		codes[i] = zigzag(codes[i]);
}

static void put_field_code(struct bit_writer *out, const struct field_code *code)
{
	put_few_bits(out, code->form != FORM_ZERO, 1);
	if (code->form == FORM_ZERO)
		return;
	put_few_bits(out, code->form - FORM_PLAIN, 2);
	if (code->distance)
		put_small(out, code->distance - 1);
	if (code->form == FORM_COPY)
		return;
	put_small(out, code->guide);
	put_large(out, code->unit - 1);
	if (code->form == FORM_RUNNING)
		put_large(out, code->start);
}

static void put_token_list(struct bit_writer *out, const uint32_t counts[TOKENS],
			   struct slot_range ranges[TOKENS])
{
	struct token_list list;

	list.len = 0;
	for (size_t token = 0; token < TOKENS; token++) {
		if (!counts[token])
			continue;
		list.token[list.len] = token;
		list.weight[list.len++] = (unsigned int)(sqrtf((float)counts[token]) + 0.5F);
	}
	put_small(out, list.len - 1);
	for (size_t i = 0; i < list.len; i++) {
		put_small(out, list.token[i] - (i ? list.token[i - 1] + 1 : 0));
		if (list.len > 1)
			put_small(out, list.weight[i] - 1);
	}
	share_slots(&list, ranges);
}

static void put_numbers(struct packer *packer, size_t index, struct field_code *code,
			uint64_t *codes)
{
	struct table_coder *coder = packer->coder;
	const uint64_t *field = coder->fields.at[index];
	size_t len = list_rows(coder, code->guide ? coder->fields.at[index - code->guide] : NULL,
			       packer->rows->len);
	uint8_t *tokens = vec_reserve(&coder->lengths, len);
	const uint32_t *listed = coder->listed.at;
	struct slot_range ranges[TOKENS], *next;
	struct bit_writer out = packer->bits;
	uint32_t counts[TOKENS] = { 0 };

	find_codes(packer, index, code, len, codes);
	for (size_t i = 0; i < len; i++) {
		unsigned int large = bit_length(codes[i]) + SMALL_CODES - SMALL_CODE_BITS;
		unsigned int small = codes[i] + !!field[listed[i]];

		counts[tokens[i] = codes[i] < SMALL_CODES ? small : large]++;
	}
	put_field_code(&out, code);
	put_token_list(&out, counts, ranges);
	packer->bits = out;
	/* A lone token takes nothing from the stream, and a small one has no bits. */
	if (counts[tokens[0]] == len && tokens[0] <= SMALL_CODES)
		return;
	next = &vec_reserve(&packer->tokens, packer->tokens.len + len)[packer->tokens.len];
	for (size_t i = 0; i < len; i++) {
		put_bits(&out, codes[i],
			 (bit_length(codes[i]) - 1) & mask_if(codes[i] >= SMALL_CODES));
		next[i] = ranges[tokens[i]];
	}
	packer->tokens.len += len;
	packer->bits = out;
}

static void put_field(struct packer *packer, size_t index, uint64_t *presents, uint64_t *codes)
{
	const uint64_t *field = packer->coder->fields.at[index];
	uint64_t *present = presents + packer->used * packer->words;
	struct field_code code = { .distance = field ? find_copy(packer, index) : 0 };
	struct stored_field stored = { index, .present = present };

	if (!field || code.distance) {
		code.form = field ? FORM_COPY : FORM_ZERO;
		put_field_code(&packer->bits, &code);
		return;
	}
	for (size_t word = 0; word < packer->words; word++) {
		uint64_t bits = 0;

		for (size_t row = MIN(packer->rows->len, 64 * word + 64); row-- > 64 * word;)
			bits = bits << 1 | !!field[row];
		present[word] = bits;
		stored.nonzero += __builtin_popcountll(bits);
	}
	choose_guide(packer, &stored, &code);
	choose_form(packer, index, &code);
	put_numbers(packer, index, &code, codes);
	packer->stored[packer->used++] = stored;
}

/* rANS is written backwards, so that it is read forwards. */
static void put_tokens(const struct packer *packer, struct bytes *out)
{
	size_t room = packer->tokens.len + 2, at = room;
	uint16_t *words = xreallocarray(NULL, room, sizeof(*words));
	uint32_t state = LEAST_STATE;

	for (size_t i = packer->tokens.len; i--;) {
		struct slot_range range = packer->tokens.at[i];
		bool is_high = state >> (32 - SLOT_BITS) >= range.count;

		words[at - 1] = htole16(state);
		at -= is_high;
		state >>= 16 * is_high;
		/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): every token has a slot */
		state = state / range.count * SLOTS + state % range.count + range.first;
	}
	words[--at] = htole16(state);
	words[--at] = htole16(state >> 16);
	put_bytes(out, words + at, (room - at) * sizeof(*words));
	free(words);
}

/* Most fields are all 0, and get NULL. Returns how many are not. */
static size_t transpose(struct table_coder *coder, const struct table_rows *rows)
{
	typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
	size_t width = rows->width, len = rows->len, used = 0;
	uint64_t *any = xcalloc(width, sizeof(*any)), *next;

	for (size_t row = 0; row < len; row++) {
		const uint64_t *numbers = rows->at[row];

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
	size_t most = transpose(coder, rows), words = howmany(rows->len, 64);
	uint64_t *presents = xreallocarray(NULL, most * words + rows->len, sizeof(*presents));
	struct packer packer = { coder, rows, .words = words,
				 .stored = xreallocarray(NULL, most, sizeof(*packer.stored)) };
	size_t len = 0;

	for (size_t i = 0; i < rows->width; i++) {
		vec_reserve(&coder->bits, len + FIELD_HEAD_BYTES + rows->len * sizeof(uint64_t));
		packer.bits.at = coder->bits.at + len;
		put_field(&packer, i, presents, presents + most * words);
		len = packer.bits.at - coder->bits.at;
	}
	len += packer.bits.count != 0;
	put_number(out, 0);
	put_number(out, rows->len);
	put_number(out, rows->width);
	put_number(out, packer.used);
	put_number(out, len);
	put_bytes(out, coder->bits.at, len);
	put_tokens(&packer, out);
	vec_free(&packer.tokens);
	free(packer.stored);
	free(presents);
}
