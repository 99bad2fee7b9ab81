/* Messages on standard error. Control bytes in them are escaped, so they may quote any name. */
#pragma once

#include "base/error.h"

void log_set_verbose(bool verbose);
bool log_is_verbose(void);

/* Drops warnings. */
void log_set_quiet(bool quiet);

/* Hands each line to sink instead, while a full-screen view owns the terminal. NULL undoes it. */
void log_redirect(void (*sink)(void *context, const char *line), void *context);

PRINTF_LIKE(1) void log_info(const char *format, ...);
PRINTF_LIKE(1) void log_warn(const char *format, ...);
PRINTF_LIKE(1) void log_debug(const char *format, ...); /* only with -v */

/* Warns only the first time that this line is reached. */
#define log_warn_once(...)                     \
	do {                                   \
		static bool warned;            \
		if (!warned)                   \
			log_warn(__VA_ARGS__); \
		warned = true;                 \
	} while (0)
