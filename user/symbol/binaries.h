/*
 * The files that processes run. A file is opened at its first sample, while its container lives,
 * and read at the end. It is known by device and inode: a path means something else in every
 * container, and a build id can be forged.
 */
#pragma once

#include "symbol/debug_files.h"
#include "symbol/frame_table.h"
#include "symbol/go_table.h"
#include "symbol/records.h"
#include "symbol/unwind.h"

struct binary {
	struct binary_key {
		dev_t device;
		ino_t inode;
		const char *path;
	} key;
	struct module *module; /* NULL until it is sampled */
	struct elf_file *file;
	struct debug_files debug_files;
	struct go_table *go;
	uint64_t first_sample_ns;
	bool not_elf;
	UT_hash_handle hh;
};

/* Set the first three fields and zero the rest. */
struct binaries {
	struct frame_table *table;
	const char *procfs;
	const struct strings *debug_dirs; /* of ours, besides /usr/lib/debug */

	struct binary *index;
	VEC(struct binary *) all;
	pid_t root_hint;
	ino_t empty_ns; /* the last mount namespace in which nobody was left */
};

/* NULL if the memory is anonymous. Opens nothing. */
struct binary *binaries_find(struct binaries *binaries, const struct mapped *mapped);

/* Gives it a module, and tries to open it as the sampled process, which maps it here, sees it. */
void binaries_open(struct binaries *binaries, struct binary *binary, const struct sample *sample,
		   uint64_t start, uint64_t end);

/* The root of the sampled process or, if that is gone, of one that shares its mounts; or -errno. */
int binaries_root(struct binaries *binaries, const struct sample *sample);

/* For the code at this offset in the file. `interrupted` is false at a return address. */
struct unwind_method binary_unwind_method(struct binary *binary, uint64_t offset, bool interrupted);

/* Closes its files. */
void binary_close(struct binary *binary);
void binaries_free(struct binaries *binaries);
