#include "history/cells.h"

/* The low bits of a count's first number. The kernel gives times in microseconds, memory in pages.
 */
enum form {
	FORM_SKIP,
	FORM_UNITS,
	FORM_THOUSANDS,
	FORM_PAGES,
	FORM_TIME,
	FORM_FAILED,
	FORM_FULL,
	FORMS = 8
};
enum { PAGE = 4096, FULL_NUMBERS = 6 };

static struct count failed_count(const struct count *times)
{
	return (struct count){ .enabled = times->enabled, .uncounted = times->enabled };
}

static bool same_count(const struct count *a, struct count b)
{
	return !((a->value ^ b.value) | (a->enabled ^ b.enabled) | (a->running ^ b.running) |
		 (a->uncounted ^ b.uncounted) | (a->doubt ^ b.doubt));
}

static uint8_t *pack_count(uint8_t *at, const struct count *count, struct count *times)
{
	uint64_t value = count->value;
	bool small = value <= UINT64_MAX / FORMS;

	if (small && same_count(count, (struct count){ value, times->enabled, times->running,
						       times->uncounted, 0 }))
		return pack_number(at, value % PAGE == 0   ? value / PAGE * FORMS + FORM_PAGES
				       : value % 1000 == 0 ? value / 1000 * FORMS + FORM_THOUSANDS
							   : value * FORMS + FORM_UNITS);
	if (same_count(count, failed_count(times)))
		return pack_number(at, FORM_FAILED);
	*times = *count;
	if (small && same_count(count, (struct count){ value, value, value, 0, 0 }))
		return pack_number(at, value * FORMS + FORM_TIME);
	*at++ = FORM_FULL;
	at = pack_number(at, value);
	at = pack_number(at, count->enabled);
	at = pack_number(at, count->enabled - count->running);
	at = pack_number(at, count->uncounted);
	return pack_number(at, count->doubt);
}

void put_cell(struct bytes *out, struct cell_coder *coder, struct cell_head head,
	      const struct count *counts)
{
	const struct columns *columns = coder->columns;
	uint64_t step = head.id - coder->id, skipped = 0;
	uint8_t *at;

	vec_reserve(out, out->len + (2 + FULL_NUMBERS * columns->len) * NUMBER_BYTES_MAX);
	at = pack_number(out->at + out->len, step << 1 ^ -(step >> 63));
	at = pack_number(at, (uint64_t)head.cpu * 2 + head.active);
	for (size_t i = 0; i < columns->len; i++) {
		if (column_is_wait(&columns->at[i]) ||
		    same_count(&counts[i], (struct count){ 0 })) {
			skipped++;
			continue;
		}
		if (skipped)
			at = pack_number(at, skipped * FORMS + FORM_SKIP);
		skipped = 0;
		at = pack_count(at, &counts[i], &coder->times[columns->at[i].merge]);
	}
	if (skipped)
		at = pack_number(at, skipped * FORMS + FORM_SKIP);
	out->len = at - out->at;
	coder->id = head.id;
}

static struct count get_count(struct reader *in, uint64_t number, struct count *times)
{
	static const uint64_t factors[] = {
		[FORM_UNITS] = 1, [FORM_THOUSANDS] = 1000, [FORM_PAGES] = PAGE
	};
	uint64_t value = number / FORMS, form = number % FORMS;

	if (form < FORM_TIME)
		return (struct count){ value * factors[form], times->enabled, times->running,
				       times->uncounted, 0 };
	if (form == FORM_TIME)
		return *times = (struct count){ value, value, value, 0, 0 };
	if (number == FORM_FAILED)
		return failed_count(times);
	reader_require(in, number == FORM_FULL);
	times->value = get_number(in);
	times->enabled = get_number(in);
	times->running = times->enabled - get_number(in);
	times->uncounted = get_number(in);
	times->doubt = get_number(in);
	return *times;
}

struct cell_head get_cell(struct reader *in, struct cell_coder *coder, struct count *counts)
{
	const struct columns *columns = coder->columns;
	uint64_t step = get_number(in), where = get_below(in, 2 * CPUSET_MAX);

	coder->id += step >> 1 ^ -(step & 1);
	memset(counts, 0, columns->len * sizeof(*counts));
	for (size_t i = 0; i < columns->len && !in->failed;) {
		uint64_t number = get_number(in);

		if (number % FORMS != FORM_SKIP) {
			counts[i] = get_count(in, number, &coder->times[columns->at[i].merge]);
			i++;
		} else if (reader_require(in, number && number / FORMS <= columns->len - i)) {
			i += number / FORMS;
		}
	}
	return (struct cell_head){ coder->id, (int)(where / 2), where % 2 };
}
