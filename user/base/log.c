#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/mem.h"

static struct {
	bool verbose, quiet;
	void (*sink)(void *context, const char *line);
	void *context;
} logger;

void log_set_verbose(bool verbose)
{
	logger.verbose = verbose;
}

void log_set_quiet(bool quiet)
{
	logger.quiet = quiet;
}

bool log_is_verbose(void)
{
	return logger.verbose;
}

void log_redirect(void (*sink)(void *context, const char *line), void *context)
{
	logger.sink = sink;
	logger.context = context;
}

static void emit(const char *prefix, const char *format, va_list args)
{
	char *text, *rest;

	if (vasprintf(&text, format, args) < 0)
		out_of_memory();
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		char *safe = escape_terminal(line);

		if (logger.sink)
			logger.sink(logger.context, safe);
		else
			fprintf(stderr, "%s%s\n", prefix, safe);
		free(safe);
		prefix = "        ";
	}
	free(text);
}

void log_info(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	emit("cgperf: ", format, args);
	va_end(args);
}

void log_warn(const char *format, ...)
{
	va_list args;

	if (logger.quiet)
		return;
	va_start(args, format);
	emit("cgperf: warning: ", format, args);
	va_end(args);
}

void log_debug(const char *format, ...)
{
	va_list args;

	if (!logger.verbose)
		return;
	va_start(args, format);
	emit("cgperf: ", format, args);
	va_end(args);
}
