/* The memory of a living process, as procfs shows it. */
#pragma once

#include "base/vec.h"
#include "symbol/records.h"

struct proc_map {
	struct mapped mapped;
	bool executable;
};

struct proc_maps {
	VEC(struct proc_map) all; /* in order of address */
	char *text;
};

/*
 * Empty if the process is gone, or has another stack than the sampled one, which means that it has
 * called exec since, or that its pid was reused.
 */
struct proc_maps proc_maps_read(const char *procfs, pid_t pid, uint64_t stack_start);
void proc_maps_free(struct proc_maps *maps);

/* Returns how many bytes could be read. */
size_t process_read_memory(pid_t pid, uint64_t address, void *into, size_t size);
