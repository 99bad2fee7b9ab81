/* Code that one process generated, and the /tmp/perf-PID.map in which it names that code. */
#pragma once

#include "symbol/frame_table.h"
#include "symbol/records.h"

enum { JIT_MAP_MAX_BYTES = 256 << 20 };

struct jit;

/* root is the process's own, or a negative errno. It is not kept. */
struct jit *jit_open(struct frame_table *table, const char *procfs, const struct sample *sample,
		     int root);
struct module *jit_module(const struct jit *jit);

/*
 * Some runtimes write the map as they exit, just before their container is removed. Accepts NULL.
 */
void jit_reopen_map(struct jit *jit);

/* Reads the map, names the frames, and frees jit. Accepts NULL. */
void jit_finish(struct jit *jit);
