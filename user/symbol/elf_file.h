/* An untrusted ELF file. It is read and never mapped, so cutting it short cannot fault us. */
#pragma once

#include "symbol/cfi.h"
#include "symbol/lookup.h"

enum { ELF_MAX_SECTIONS = 1024, ELF_MAX_TABLE_BYTES = 1 << 30 };

struct elf_file;

/* Takes fd, even if it returns NULL because that is not a usable ELF file. */
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);

/* In hex; NULL if there is none. */
const char *elf_file_build_id(const struct elf_file *file);

/* The name of its separate debug file, or NULL. */
const char *elf_file_debug_link(const struct elf_file *file);

bool elf_file_is_stripped(const struct elf_file *file);

/* Whether it was written to since it was opened. */
bool elf_file_changed(const struct elf_file *file);

/* The address, as its symbols count them, of the code at this offset in the file. 0 if none. */
uint64_t elf_file_address(const struct elf_file *file, uint64_t offset);

/* The lookup borrows names until the file is closed. */
void elf_file_read_symbols(struct elf_file *file, struct lookup *lookup);

/* How to unwind the code at this offset in the file, as cfi_rules(). */
Dwarf_Frame *elf_file_rules(struct elf_file *file, uint64_t offset);
