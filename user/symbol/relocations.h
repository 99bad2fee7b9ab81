/*
 * The pointers in a position-independent file. The loader works them out from relocations, so a
 * linker such as lld leaves zeros in their places.
 */
#pragma once

#include "symbol/elf_file.h"

/* A zeroed one has none. Free it with vec_free(). */
struct relocations {
	struct relocation {
		uint64_t offset; /* in the file; they are sorted by it */
		uint64_t value;	 /* an address as the file's symbols count them */
	} * at;
	size_t len, cap;
};

/* Of a 64-bit file. Those of the forms REL and RELR need nothing: their values are in place. */
void relocations_read(struct relocations *relocations, const struct elf_file *file);

/* Fills in the pointers among bytes that were read from this offset. */
void relocations_apply(const struct relocations *relocations, uint64_t offset, void *bytes,
		       size_t size);
