/* From the addresses and registers of a sample to frames and, at the end, to their names. */
#pragma once

#include "symbol/user_stack.h"

/* Borrowed. */
struct symbolizer_options {
	const char *procfs;
	const struct strings *debug_dirs;
	bool frame_pointers_only, no_inlines;
	bool debuginfod; /* build ids may be sent to the servers in $DEBUGINFOD_URLS */
};

/* It must not move. */
struct symbolizer {
	struct symbolizer_options options;
	struct frame_table *table;
	struct binaries binaries;
	struct processes processes; /* for whoever reads the kernel's records to keep current */
	struct module *kernel, *foreign, *unreadable;
	char *kallsyms; /* as it was at the start */
	size_t kallsyms_len;
	struct walked_stack walked;
};

void symbolizer_init(struct symbolizer *symbolizer, struct frame_table *table,
		     const struct symbolizer_options *options);

/* Leaves the sample's frames in `walked`, until the next call. There may be none. */
void symbolizer_walk(struct symbolizer *symbolizer, const struct sample *sample);

/* Names the frames of the modules that have samples. */
void symbolizer_finish(struct symbolizer *symbolizer);

/* Accepts a zeroed one. The table must still exist. */
void symbolizer_free(struct symbolizer *symbolizer);
