#include "findings/phrases.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"

static PRINTF_LIKE(1) struct phrase phrase(const char *format, ...)
{
	struct phrase made;
	va_list args;

	va_start(args, format);
	vsnprintf(made.text, sizeof(made.text), format, args);
	va_end(args);
	return made;
}

struct phrase about(double value)
{
	return value >= 9.95 ? phrase("%.0f", value) : phrase("%.2g", fmax(value, 0.001));
}

struct phrase in_cpus(double cpus)
{
	return phrase("%s %s", about(cpus).text, strcmp(about(cpus).text, "1") ? "CPUs" : "CPU");
}

struct phrase in_bytes(double bytes)
{
	static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
	size_t unit = 0;

	for (bytes /= 1024; bytes >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	return phrase("%s %s", about(bytes).text, units[unit]);
}

struct phrase how_long(double ns, double elapsed_ns)
{
	if (ns > 1.05 * elapsed_ns)
		return phrase("with %s threads on average", about(ns / elapsed_ns).text);
	return ns >= 0.995 * elapsed_ns ? phrase("all the time")
					: phrase("%.0f%% of the time", 100 * ns / elapsed_ns);
}
