/* Some of the DWARF sections of a file. libdw by itself reads and decompresses them all. */
#pragma once

#include <elfutils/libdw.h>

/* sections ends in NULL, and has names such as ".debug_frame". fd is borrowed. May be NULL. */
Dwarf *dwarf_file_open(int fd, const char *const *sections);

/* Accepts NULL. */
void dwarf_file_close(Dwarf *dwarf);

/* The first section of this name that has contents, or NULL. */
Elf_Scn *section_named(Elf *elf, const char *name);
