/* The distinct addresses that were sampled, the modules that they are in, and their names. */
#pragma once

#include "base/hash.h"
#include "base/vec.h"

enum { SYMBOL_NAME_MAX = 4096 }; /* bytes; longer names are cut */

enum module_kind { MODULE_UNKNOWN, MODULE_KERNEL, MODULE_FILE, MODULE_JIT };

/*
 * Somewhere that code lives. Here and below, strings come from frame_table_intern(), so that equal
 * names are equal pointers. All of them are untrusted.
 */
struct module {
	enum module_kind kind;
	const char *path;
	const char *build_id; /* in hex, or NULL */
	const char *problem;  /* why its frames have no names, or NULL */
	uint64_t samples;     /* with a frame in it; set by profile_seal() */
	size_t index;
	VEC(struct frame *) frames;
};

struct frame {
	struct module *module;
	uint64_t address; /* for MODULE_FILE, an offset in the file */
	const char *dso, *symbol;
	const char *label; /* the symbol or, if that is unknown, "[dso]" */
	size_t index;
	UT_hash_handle hh;
};

/* A zeroed one is empty. It owns all that these functions return. */
struct frame_table {
	VEC(struct module *) modules;
	struct frame *frames;
	struct interned *names;
};

void frame_table_free(struct frame_table *table);

const char *frame_table_intern(struct frame_table *table, const char *text);
struct module *frame_table_add_module(struct frame_table *table, enum module_kind kind,
				      const char *path);

/* A new frame's symbol is "[unknown]", and its dso the last part of the module's path. */
struct frame *frame_table_get(struct frame_table *table, struct module *module, uint64_t address);

/* A NULL dso leaves that as it is. */
void frame_table_set_name(struct frame_table *table, struct frame *frame, const char *symbol,
			  const char *dso);
