#include "counting/map_memory.h"

#include <dirent.h>
#include <linux/bpf.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"

struct map_facts {
	uint64_t id; /* 0 if the descriptor is no map */
	uint64_t bytes;
};

static uint64_t field(const char *text, const char *name)
{
	const char *line = text ? strstr(text, name) : NULL;

	return line ? strtoull(line + strlen(name), NULL, 10) : 0;
}

static struct map_facts facts_of(int fd)
{
	char *text = file_read("/proc/self/fdinfo/%d", fd);
	struct map_facts facts = { field(text, "\nmap_id:"), field(text, "\nmemlock:") };

	/* From Linux 5.11 to 6.3 the kernel goes by keys and values, and a ring has none. */
	if (field(text, "\nmap_type:") == BPF_MAP_TYPE_RINGBUF)
		facts.bytes = MAX(facts.bytes, field(text, "\nmax_entries:"));
	free(text);
	return facts;
}

static bool is_map(DIR *descriptors, const char *name)
{
	char target[32] = "";

	return readlinkat(dirfd(descriptors), name, target, sizeof(target) - 1) > 0 &&
	       !strcmp(target, "anon_inode:bpf-map");
}

static uint64_t find_maps(struct map_memory *memory)
{
	DIR *descriptors = opendir("/proc/self/fd");
	const struct dirent *entry;
	uint64_t bytes = 0;

	memory->maps.len = 0;
	while (descriptors && (entry = readdir(descriptors))) {
		struct map_facts facts;

		if (!is_map(descriptors, entry->d_name))
			continue;
		facts = facts_of(atoi(entry->d_name));
		vec_push(&memory->maps, (struct held_map){ atoi(entry->d_name), facts.id });
		bytes += facts.bytes;
	}
	if (descriptors)
		closedir(descriptors);
	return bytes;
}

uint64_t map_memory_bytes(struct map_memory *memory)
{
	uint64_t bytes = 0;

	vec_each(map, &memory->maps) {
		struct map_facts facts = facts_of(map->fd);

		if (facts.id != map->id)
			return find_maps(memory);
		bytes += facts.bytes;
	}
	return bytes ?: find_maps(memory);
}

void map_memory_free(struct map_memory *memory)
{
	vec_free(&memory->maps);
}
