/* The functions that DWARF says were inlined at an address. */
#pragma once

#include "symbol/elf_file.h"

enum { INLINES_MAX_DEPTH = 64 };

struct inline_chain {
	uint64_t address;	 /* as the file's symbols count them */
	const char *function;	 /* that the others were inlined into; NULL if unknown */
	VEC(const char *) names; /* the outermost first */
};

/* Give it chains that have only an address each, in ascending order. It owns the names. */
struct inlines {
	VEC(struct inline_chain) chains;
	char *text;
};

/* Reads in a child process. `shared` may be NULL. Returns false if it had to give up part way. */
bool inlines_read(struct inlines *inlines, const struct elf_file *dwarf,
		  const struct elf_file *shared);

void inlines_free(struct inlines *inlines);
