/* cAdvisor's perf file: it gives events, or a reason why not. */
#include "fuzz/fuzz.h"
#include "serve/cadvisor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct strings events = { 0 };
	struct error err = { 0 };

	if (cadvisor_parse(&events, text, &err) ? !err.text[0] : !events.len)
		abort();
	strings_free(&events);
	free(text);
	return 0;
}
