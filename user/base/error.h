/* A failure is a negative errno as the return value, and one message for the user. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

struct error {
	char text[2048]; /* names the cause and the cure; no prefix, no final newline */
	bool usage;	 /* the call was wrong, as opposed to the machine */
};

/* Returns code, a negative errno. */
PRINTF_LIKE(3) int error_set(struct error *err, int code, const char *format, ...);

/* Appends the text of errno and returns -errno. */
PRINTF_LIKE(2) int error_errno(struct error *err, const char *format, ...);

/* For a mistake in the user's input; returns -EINVAL. */
PRINTF_LIKE(2) int error_usage(struct error *err, const char *format, ...);

/* Puts "context: " before the message that is already there, and returns code. */
PRINTF_LIKE(3) int error_prefix(struct error *err, int code, const char *format, ...);
