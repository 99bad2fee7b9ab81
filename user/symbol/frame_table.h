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
	const char *cure;     /* what gives names to those that lack one, or NULL */
	uint64_t samples;     /* with a frame in it; set by profile_seal() */
	size_t index;
	VEC(struct frame *) frames;
};

struct frame {
	struct module *module;
	uint64_t address;	  /* for MODULE_FILE, an offset in the file */
	const char *inlined_name; /* in place of an address; with the two above, it is the key */
	const char *dso, *symbol;
	const char *label; /* the symbol or, if that is unknown, "[dso]" */
	bool named;	   /* the symbol is a function's name, not just a place */
	size_t index;
	VEC(struct frame *) inlined; /* at this address, the innermost first */
	UT_hash_handle hh;
};

enum stack_end {
	STACK_WHOLE,
	STACK_TRUNCATED, /* it is known to go on */
	STACK_SHALLOW,	 /* frame pointers were followed through code that seems to have none */
};

/* A zeroed one is empty. It owns all that these functions return. */
struct frame_table {
	VEC(struct module *) modules;
	struct frame *frames;
	struct interned *names;
	size_t frames_max;	/* 0 for no limit */
	struct frame *overflow; /* stands for each new address past that limit */
};

void frame_table_free(struct frame_table *table);

const char *frame_table_intern(struct frame_table *table, const char *text);
struct module *frame_table_add_module(struct frame_table *table, enum module_kind kind,
				      const char *path);

/* A new frame's symbol is "[unknown]", and its dso the last part of the module's path. */
struct frame *frame_table_get(struct frame_table *table, struct module *module, uint64_t address);

/* A frame that stands for a function wherever in the module it was inlined. Its address is 0. */
struct frame *frame_table_get_inlined(struct frame_table *table, struct module *module,
				      const char *name);

/* A NULL dso leaves that as it is. */
void frame_table_set_name(struct frame_table *table, struct frame *frame, const char *symbol,
			  const char *dso);
