/* A JIT's perf map, and the same bytes as kallsyms. */
#include <assert.h>

#include "fuzz/fuzz.h"
#include "symbol/symbol_lists.h"

static void read_as(bool kallsyms, const uint8_t *data, size_t size)
{
	static const uint64_t addresses[] = { 0, 1, 0x1000, 0x1010, 0x7f0000001000, UINT64_MAX };
	char *text = xcalloc(size + 1, 1);
	struct lookup lookup = { 0 };

	if (size)
		memcpy(text, data, size);
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		lookup_add_address(&lookup, addresses[i]);
	if (kallsyms)
		kallsyms_read(text, size, &lookup);
	else
		perf_map_read(text, size, &lookup);
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		const struct symbol *symbol = lookup_find(&lookup, addresses[i]);

		assert(!symbol || (symbol->start <= addresses[i] && addresses[i] < symbol->end));
		assert(!symbol || kallsyms || (symbol->name[0] && !strchr(symbol->name, '\n')));
	}
	lookup_free(&lookup);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_as(false, data, size);
	read_as(true, data, size);
	return 0;
}
