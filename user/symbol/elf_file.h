/* An untrusted ELF file. It is read and never mapped, so cutting it short cannot fault us. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/vec.h"
#include "symbol/cfi.h"

enum { ELF_MAX_SECTIONS = 1024, ELF_MAX_TABLE_BYTES = 1 << 30, ELF_MAX_BUILD_ID = 64 };

struct elf_file;

/* What a file says of another one. */
struct elf_link {
	const char *name;			 /* the file's own; may be NULL */
	char build_id[2 * ELF_MAX_BUILD_ID + 1]; /* in hex; may be empty */
	uint32_t checksum;			 /* the CRC-32 of all of it */
};

/* Takes fd, even if it returns NULL because that is not a usable ELF file. */
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);

/* Both stay the file's own. */
int elf_file_fd(const struct elf_file *file);
Elf *elf_file_elf(const struct elf_file *file);

/* In hex; NULL if there is none. */
const char *elf_file_build_id(const struct elf_file *file);

/* To its debug file, and to the DWARF that it shares with other debug files. */
struct elf_link elf_file_debug_link(const struct elf_file *file);
struct elf_link elf_file_shared_link(const struct elf_file *file);

/* Whether it has a section of this name with contents. */
bool elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* .symtab or .dynsym, by its type; or NULL. */
Elf_Scn *elf_file_symbol_table(const struct elf_file *file, unsigned int type);
bool elf_file_is_stripped(const struct elf_file *file);

/* Whether it was written to since it was opened. */
bool elf_file_changed(const struct elf_file *file);

/* The segments that are loaded; NULL after the last. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, size_t index);

/* From the offset of code in the file to its address as symbols count them, and back. 0 if none. */
uint64_t elf_file_address(const struct elf_file *file, uint64_t offset);
uint64_t elf_file_offset(const struct elf_file *file, uint64_t address);

/* One of its unwinding tables, which stays its own. NULL if it has none, or file is NULL. */
struct cfi *elf_file_cfi(struct elf_file *file, enum cfi_kind kind);
