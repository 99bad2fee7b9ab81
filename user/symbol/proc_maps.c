#include "symbol/proc_maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include "base/file.h"

static bool parse_line(char *line, struct proc_map *map)
{
	struct mapped *mapped = &map->mapped;
	unsigned int major, minor;
	char access[5];
	int path = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %lu %n", &mapped->start,
		   &mapped->end, access, &mapped->offset, &major, &minor, &mapped->inode,
		   &path) != 7)
		return false;
	mapped->device = makedev(major, minor);
	mapped->path = line + path;
	map->executable = strchr(access, 'x');
	return true;
}

struct proc_maps proc_maps_read(const char *procfs, pid_t pid, uint64_t stack_start)
{
	struct proc_maps maps = { .text = file_read("%s/%d/maps", procfs, pid) };
	char *rest = maps.text;
	bool same = false;

	for (char *line; (line = strsep(&rest, "\n"));) {
		struct proc_map map;

		if (!parse_line(line, &map))
			continue;
		vec_push(&maps.all, map);
		same |= strcmp(map.mapped.path, "[stack]") == 0 &&
			map.mapped.start <= stack_start && stack_start <= map.mapped.end;
	}
	if (!same)
		proc_maps_free(&maps);
	return maps;
}

void proc_maps_free(struct proc_maps *maps)
{
	vec_free(&maps->all);
	free(maps->text);
	maps->text = NULL;
}

size_t process_read_memory(pid_t pid, uint64_t address, void *into, size_t size)
{
	struct iovec ours = { into, size }, theirs = { (void *)address, size };
	ssize_t len = process_vm_readv(pid, &ours, 1, &theirs, 1, 0);

	return len > 0 ? len : 0;
}
