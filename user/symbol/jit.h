/* Code that one process generated, and the /tmp/perf-PID.map in which it names that code. */
#pragma once

#include "symbol/frame_table.h"
#include "symbol/records.h"
#include "unwind_rule.h"

#define PYTHON_RECIPE "start Python 3.12 or later with -X perf, or with PYTHONPERFSUPPORT=1"
#define JIT_ANY_RECIPE "have the runtime write it; see \"Runtimes\" in profile.md"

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

/* What makes the runtime in this file write a map. NULL if it is no runtime that we know. */
const char *jit_recipe(const char *path);

/* How to unwind the generated code that this return address is in. */
union unwind_rule jit_unwind_rule(struct jit *jit, uint64_t return_address);

/* Reads the map, names the frames, and frees jit. Accepts NULL. */
void jit_finish(struct jit *jit);
