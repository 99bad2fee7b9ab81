/* The input as each file that a container runtime keeps. */
#include <assert.h>

#include "container/runtime_info.h"
#include "fuzz/fuzz.h"
#include "select/pattern.h"

/* An image's name is taken apart again when it is matched. */
static void check(const struct runtime_info *info)
{
	struct pattern pattern = { PATTERN_LABEL, LABEL_IMAGE, .typed = "a/b:*" };
	struct labels labels = { 0 };

	for (int label = 0; label < LABEL_COUNT; label++) {
		const char *value = labels.value[label] = info->value[label];

		assert(!value || (*value && strlen(value) <= INFO_BYTES_MAX));
	}
	pattern_matches_labels(&pattern, &labels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const parsers[])(struct runtime_info *, const char *) = {
		info_from_oci, info_from_docker, info_from_podman_infra, info_from_proxmox
	};
	char *text = fuzz_text(data, size);
	struct info_list list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parsers); i++) {
		struct runtime_info info = { 0 };

		parsers[i](&info, text);
		check(&info);
		info_free(&info);
	}
	info_from_podman(&list, text);
	info_from_container_log(&list, text);
	info_from_pod_log(&list, text);
	vec_each(listed, &list)
		check(&listed->info);
	info_list_free(&list);
	free(text);
	return 0;
}
