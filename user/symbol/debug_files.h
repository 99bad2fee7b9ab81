/* The separate files that hold what was stripped from a program or a library. */
#pragma once

#include "symbol/debuginfod.h"
#include "symbol/elf_file.h"

/* Either may be NULL. */
struct debug_files {
	struct elf_file *debug;
	struct elf_file *shared; /* the DWARF that dwz moved out of several debug files */
};

/*
 * Looks where gdb does: first below `root`, in which the file has this path, and then, by build id
 * only, in `dirs` and our own /usr/lib/debug. root may be negative.
 */
void debug_files_find(struct debug_files *found, const struct elf_file *file, const char *path,
		      int root, const struct strings *dirs);

/* Asks for those that are still missing. */
void debug_files_download(struct debug_files *found, const struct elf_file *file, const char *path,
			  struct debuginfod *servers);

/* The file itself, or its debug file, if that has .debug_info; or NULL. */
const struct elf_file *debug_files_dwarf(const struct debug_files *found,
					 const struct elf_file *file);

void debug_files_close(struct debug_files *found);
