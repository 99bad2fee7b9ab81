/* Where the functions of an ELF file are. The lookup borrows names until the file is closed. */
#pragma once

#include "symbol/elf_file.h"
#include "symbol/lookup.h"

/* Adds its symbol tables. Accepts NULL. */
void elf_symbols_read(const struct elf_file *file, struct lookup *lookup);

/* Adds the nameless functions that its unwinding tables describe. Accepts NULL. */
void elf_symbols_read_unwind_ranges(struct elf_file *file, struct lookup *lookup);

/* As lookup_find(), but NULL between functions too. */
const struct symbol *elf_symbols_find(const struct lookup *lookup, uint64_t address);

/* Whether it is a symbol that states its size, so that no other source can do better. */
bool elf_symbol_is_sized(const struct symbol *symbol);
