/* A cgroup's I/O file, as two readings with a NUL between them. */
#include "cgroup/io_stat.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct disk_stacks stacks = { .sysfs = "/dev/null" };
	struct io_stat stat = { 0 };
	char *text = xcalloc(size + 2, 1);

	if (size)
		memcpy(text, data, size);
	io_stat_advance(&stat, text, &stacks, 1);
	io_stat_advance(&stat, text + strlen(text) + 1, &stacks, 2);
	vec_free(&stat);
	disk_stacks_forget(&stacks);
	free(text);
	return 0;
}
