/* Allocation that cannot fail: without memory the process says so and aborts. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/error.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define NEVER_NULL __attribute__((returns_nonnull))

_Noreturn void out_of_memory(void);

NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t len);
NEVER_NULL PRINTF_LIKE(1) char *xasprintf(const char *format, ...);
NEVER_NULL __attribute__((format(printf, 1, 0))) char *xvasprintf(const char *format, va_list args);
