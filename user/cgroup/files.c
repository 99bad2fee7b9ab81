#include "cgroup/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

enum { NS_PER_USEC = 1000 };

/* The number after `key`, on the line that starts with `line`, times `factor`. */
struct field {
	const char *file, *line, *key;
	uint64_t factor;
};

static const struct {
	struct cgroup_stat_info info;
	struct field v2;
	struct field v1; /* under the cpu controller's mount; no file if v1 has no such figure */
} stats[CGROUP_STAT_COUNT] = {
	[CGROUP_THROTTLED_TIME] = {
		{ "throttled-time", "ns", "time held back by the cgroup's own CPU limit, summed over CPUs" },
		{ "cpu.stat", "throttled_usec ", " ", NS_PER_USEC },
		{ "cpu.stat", "throttled_time ", " ", 1 },
	},
	[CGROUP_THROTTLED_PERIODS] = {
		{ "throttled-periods", "", "periods in which the cgroup used up its CPU limit" },
		{ "cpu.stat", "nr_throttled ", " ", 1 },
		{ "cpu.stat", "nr_throttled ", " ", 1 },
	},
	[CGROUP_CPU_PRESSURE] = {
		{ "cpu-pressure", "ns", "time in which some task waited for a CPU" },
		{ "cpu.pressure", "some ", " total=", NS_PER_USEC },
		{ 0 },
	},
	[CGROUP_MEMORY_PRESSURE] = {
		{ "memory-pressure", "ns", "time in which some task waited for memory" },
		{ "memory.pressure", "some ", " total=", NS_PER_USEC },
		{ 0 },
	},
	[CGROUP_IO_PRESSURE] = {
		{ "io-pressure", "ns", "time in which some task waited for I/O" },
		{ "io.pressure", "some ", " total=", NS_PER_USEC },
		{ 0 },
	},
};

const struct cgroup_stat_info *cgroup_stat_info(enum cgroup_stat stat)
{
	return &stats[stat].info;
}

static int parse_field(char *text, const struct field *field, uint64_t *value)
{
	uint64_t number;
	char *line;

	while ((line = strsep(&text, "\n"))) {
		const char *at = text_after(line, field->line) ? strstr(line, field->key) : NULL;

		if (!at)
			continue;
		if (parse_u64(at + strlen(field->key), &number))
			return -EINVAL;
		/* This wraps as any counter does, so differences stay right. */
		*value = number * field->factor;
		return 0;
	}
	return -ENODATA;
}

int cgroup_stat_read(const struct cgroup_mount *mount, const char *path, enum cgroup_stat stat,
		     uint64_t *value)
{
	/* A controller is in one hierarchy only, so v2 knows of no throttling while v1 has it. */
	bool v1 = mount->cpu_path && stats[stat].v1.file;
	const struct field *field = v1 ? &stats[stat].v1 : &stats[stat].v2;
	char *text = file_read("%s/%s/%s", v1 ? mount->cpu_path : mount->path, path, field->file);
	int ret;

	if (!text)
		return -errno;
	ret = parse_field(text, field, value);
	free(text);
	return ret;
}
