/* The kernel's memory in this process's BPF maps, which its resident size leaves out. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct held_map {
	int fd;
	uint64_t id;
};

/* Start with it zeroed. It remembers which descriptors are maps, as there may be thousands. */
struct map_memory {
	VEC(struct held_map) maps;
};

/* Looks for maps the first time, and whenever one that it knew is gone. */
uint64_t map_memory_bytes(struct map_memory *memory);
void map_memory_free(struct map_memory *memory);
