/*
 * Bounds on libraries that are given untrusted input. A few crafted bytes can make libdw or
 * libiberty take gigabytes or years, or overflow the stack.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

/* Makes allocations fail once they pass this many more bytes. Returns the limit to restore. */
struct rlimit limit_memory(uint64_t bytes);
void restore_memory_limit(const struct rlimit *usual);

struct child_limits {
	uint64_t cpu_ns, memory_bytes, output_bytes;
};

/*
 * Calls work() in a child process that can open no file. Returns what it wrote to `out` before it
 * ended or was killed, with a NUL after it; the caller frees that. NULL if it wrote too much.
 */
char *run_in_child(void (*work)(const void *context, int out), const void *context,
		   const struct child_limits *limits, size_t *len);
