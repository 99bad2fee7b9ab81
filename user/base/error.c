#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void compose(struct error *err, const char *tail, const char *format, va_list args)
{
	size_t len;

	vsnprintf(err->text, sizeof(err->text), format, args);
	len = strlen(err->text);
	if (tail)
		snprintf(err->text + len, sizeof(err->text) - len, ": %.*s",
			 (int)(sizeof(err->text) - 3), tail);
}

int error_set(struct error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(err, NULL, format, args);
	va_end(args);
	err->usage = false;
	return code;
}

int error_errno(struct error *err, const char *format, ...)
{
	int code = errno ? errno : EIO;
	va_list args;

	va_start(args, format);
	compose(err, strerror(code), format, args);
	va_end(args);
	err->usage = false;
	return -code;
}

int error_usage(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(err, NULL, format, args);
	va_end(args);
	err->usage = true;
	return -EINVAL;
}

int error_prefix(struct error *err, int code, const char *format, ...)
{
	struct error inner = *err;
	va_list args;

	va_start(args, format);
	compose(err, inner.text, format, args);
	va_end(args);
	return code;
}
