/* Which part of a name to give up first when it is too wide. */
#pragma once

#include <stddef.h>

/*
 * Leaves out a unit's type and then a path's ancestors, as far as it must. What is left may still
 * be too wide, and is as untrusted as the name. The caller frees it.
 */
char *name_shorten(const char *name, size_t columns);
