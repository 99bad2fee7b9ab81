/* The input as each file that a container runtime keeps. */
#include <assert.h>

#include "container/facts.h"
#include "container/pattern.h"
#include "fuzz/fuzz.h"

/* An image's name is taken apart again when it is matched. */
static void check(const struct facts *facts)
{
	struct pattern pattern = { PATTERN_LABEL, LABEL_IMAGE, .typed = "a/b:*" };
	struct labels labels = { 0 };

	for (int label = 0; label < LABEL_COUNT; label++) {
		const char *value = labels.value[label] = facts->value[label];

		assert(!value || (*value && strlen(value) <= FACT_BYTES_MAX));
	}
	pattern_fits_labels(&pattern, &labels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const parsers[])(struct facts *, const char *) = { facts_from_oci,
									 facts_from_docker,
									 facts_from_proxmox };
	char *text = fuzz_text(data, size);
	struct facts_list list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parsers); i++) {
		struct facts facts = { 0 };

		parsers[i](&facts, text);
		check(&facts);
		facts_free(&facts);
	}
	facts_from_podman(&list, text);
	facts_from_container_log(&list, text);
	facts_from_pod_log(&list, text);
	vec_each(listed, &list)
		check(&listed->facts);
	facts_list_free(&list);
	free(text);
	return 0;
}
