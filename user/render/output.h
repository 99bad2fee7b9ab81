/* Where a report goes. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct output {
	FILE *file;
	const char *name;     /* for messages */
	size_t width, height; /* of the terminal; 0 if this is not one */
	bool colour;	      /* a terminal, and NO_COLOR is not set */
};

/* path is a file, "-" for standard output, or NULL for `standard`. It is borrowed. */
int output_open(struct output *output, const char *path, FILE *standard, struct error *err);

/*
 * The same, but only its owner may read a file that path names or, with "-", that standard output
 * is. Under sudo, a new file belongs to the user who ran that.
 */
int output_open_private(struct output *output, const char *path, FILE *standard, struct error *err);

/* The width for text: $COLUMNS, or the terminal's, or else `usual`. */
size_t output_columns(const struct output *output, size_t usual);

/* As output_open(), but a file keeps what it has. */
int output_append(struct output *output, const char *path, FILE *standard, struct error *err);

/* Writes to a copy of fd. name is borrowed. */
int output_open_fd(struct output *output, int fd, const char *name, struct error *err);

/*
 * These fail if anything written so far was lost, as on a full disk. Closing accepts a zeroed one.
 */
int output_flush(struct output *output, struct error *err);
int output_close(struct output *output, struct error *err);
