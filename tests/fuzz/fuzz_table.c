/* A table of either format. Whatever can be read must come back the same when it is packed anew. */
#include "fuzz/fuzz.h"
#include "history/table.h"

enum { NUMBERS_MAX = 1 << 12 };

static void pack(const struct table *table, struct bytes *out)
{
	static uint64_t numbers[NUMBERS_MAX];
	static const uint64_t *rows[NUMBERS_MAX];
	struct table_coder coder = { 0 };

	for (size_t row = 0; row < table->rows; row++) {
		rows[row] = numbers + row * table->width;
		for (size_t field = 0; field < table->width; field++)
			numbers[row * table->width + field] = table->fields[field][row];
	}
	table_put(&coder, out, &(struct table_rows){ rows, table->rows, table->width, 2 });
	table_coder_free(&coder);
}

static void check_round_trip(const struct table *table)
{
	struct table_coder coder = { 0 };
	struct bytes packed = { 0 };
	struct table again;

	pack(table, &packed);
	if (!table_get(&coder, (struct reader){ packed.at, packed.at + packed.len, false }, &again))
		abort();
	for (size_t field = 0; field < table->width; field++)
		if (memcmp(table->fields[field], again.fields[field],
			   table->rows * sizeof(uint64_t)) != 0)
			abort();
	table_coder_free(&coder);
	vec_free(&packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct table_coder coder = { 0 };
	struct table table;

	if (table_get(&coder, (struct reader){ data, data + size, false }, &table) && table.rows &&
	    table.width && table.rows * table.width <= NUMBERS_MAX)
		check_round_trip(&table);
	table_coder_free(&coder);
	return 0;
}
