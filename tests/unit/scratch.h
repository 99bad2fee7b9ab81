/* A temporary directory, for tests that describe a machine in files. */
#pragma once

#include "base/error.h"

/* Returns its path, which scratch_remove() frees. */
char *scratch_make(void);
void scratch_remove(char *root);

/* Writes text to a path below root, and makes the directories on the way. */
PRINTF_LIKE(3) void scratch_write(const char *root, const char *text, const char *path_format, ...);
