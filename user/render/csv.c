#include "render/csv.h"

#include <stdlib.h>
#include <string.h>

#include "base/escape.h"

void csv_write_text(FILE *file, const char *text, const char *separator)
{
	char *safe = escape_controls(text);
	const char *quote = strstr(safe, separator) || strchr(safe, '"') ? "\"" : "";

	fputs(quote, file);
	if (*safe && strchr("=+-@\t", *safe))
		fputc('\'', file);
	for (const char *at = safe; *at; at++) {
		if (*at == '"')
			fputc_unlocked('"', file);
		fputc_unlocked(*at, file);
	}
	fputs(quote, file);
	free(safe);
}

void csv_next_text(FILE *file, const char *text)
{
	fputc(',', file);
	csv_write_text(file, text ?: "", ",");
}
