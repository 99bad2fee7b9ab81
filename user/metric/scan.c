#include "metric/scan.h"

#include <ctype.h>
#include <string.h>

#include "base/mem.h"

static bool is_name_char(char c)
{
	return c && isascii(c) && (isalnum(c) || strchr("_.:@?", c));
}

/* The length of "@terms@" or "/terms/", between which no escapes are needed, or 0. */
static size_t scan_terms(const char *text)
{
	size_t len = 1;

	while (text[len] != text[0] && text[len] &&
	       (is_name_char(text[len]) || strchr("\\,=-", text[len])))
		len++;
	return text[len] == text[0] ? len + 1 : 0;
}

size_t scan_name(const char *text)
{
	size_t len = 0;

	for (;;) {
		if (text[len] == '\\' && text[len + 1])
			len += 2;
		else if (text[len] == '@' && scan_terms(text + len))
			len += scan_terms(text + len);
		else if (is_name_char(text[len]))
			len++;
		else
			return len;
	}
}

size_t scan_number(const char *text, double *value)
{
	char *end;

	if (!isdigit((unsigned char)text[0]) && text[0] != '.')
		return 0;
	*value = strtod(text, &end);
	return scan_name(end) ? 0 : (size_t)(end - text);
}

size_t scan_longer_name(const char *text, size_t len)
{
	size_t more = 0;

	if (text[len] == '-' && scan_name(text + len + 1))
		more = 1;
	else if (text[len] == '/')
		more = scan_terms(text + len);
	return more ? len + more + scan_name(text + len + more) : 0;
}

char *scan_unescape(const char *text, size_t len)
{
	char *name = xcalloc(len + 1, 1), *out = name;

	for (size_t i = 0; i < len; i++) {
		if (text[i] == '\\' && i + 1 < len)
			*out++ = text[++i];
		else
			*out++ = text[i] == '@' ? '/' : text[i];
	}
	return name;
}

const char *scan_factor(const char *text, double *factor)
{
	const char *digits;
	char *end;

	text += strspn(text, " \t");
	digits = text + strspn(text, "+-.");
	/* strtod() would take the start of "nanoseconds" or "inflight" for a number. */
	*factor = 1;
	if (!isdigit((unsigned char)*digits))
		return text;
	*factor = strtod(text, &end);
	return end + strspn(end, " \t");
}
