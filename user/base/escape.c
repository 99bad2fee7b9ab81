#include "base/escape.h"

#include <langinfo.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/mem.h"

#define REPLACEMENT "\xef\xbf\xbd"

bool locale_is_utf8(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* Returns the length of the character at text, or 0 if it is not UTF-8. Locale plays no part. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t len = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code > 0xf4)
		return 0;
	*code &= 0xff >> (len + 1);
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < smallest[len] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

static bool is_unambiguous(uint32_t code)
{
	return code != 0xfffd;
}

static bool is_plain(uint32_t code)
{
	return (code >= 0x20 || code == '\t') && (code < 0x7f || code > 0x9f) &&
	       is_unambiguous(code);
}

static bool is_printable(uint32_t code)
{
	bool reorders = code == 0x61c || code == 0x200e || code == 0x200f ||
			(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return is_plain(code) && code != '\t' && !reorders &&
	       (code < 0x7f || wcwidth((wchar_t)code) >= 0);
}

static char *escape(const char *text, bool (*keep)(uint32_t code), const char *marker)
{
	char *result = xreallocarray(NULL, strlen(text) + 1, strlen(marker) + 2), *out = result;

	while (*text) {
		uint32_t code;
		size_t len = decode(text, &code);

		if (len && keep(code)) {
			out = mempcpy(out, text, len);
			text += len;
		} else {
			out += sprintf(out, "%s%02x", marker, (unsigned char)*text++);
		}
	}
	*out = '\0';
	return xreallocarray(result, out - result + 1, 1);
}

char *escape_terminal(const char *text)
{
	return escape(text, is_printable, "\\x");
}

char *escape_utf8(const char *text)
{
	return escape(text, is_unambiguous, REPLACEMENT);
}

char *escape_controls(const char *text)
{
	return escape(text, is_plain, REPLACEMENT);
}

/* Steps over one character and returns its width. */
static size_t advance(const char **text)
{
	uint32_t code;
	size_t len = decode(*text, &code);
	int width = len > 1 ? wcwidth((wchar_t)code) : 1;

	*text += len ? len : 1;
	return width < 0 ? 1 : width;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += advance(&text);
	return width;
}

char *text_fit(const char *text, size_t columns)
{
	size_t left = text_width(text), used = 0, room;
	const char *head_end = text, *tail = text;

	if (left <= columns)
		return xstrdup(text);
	if (columns <= 2)
		return xstrndup("..", columns);
	room = columns - 2;
	for (const char *next = text; *next; head_end = next) {
		size_t width = advance(&next);

		if (used + width > (room + 1) / 2)
			break;
		used += width;
	}
	while (left > room - used)
		left -= advance(&tail);
	return xasprintf("%.*s..%s", (int)(head_end - text), text, tail);
}

static bool is_literal_after_dollar(uint32_t code)
{
	return code >= ' ' && code < 0x7f && !strchr("'\\!", (int)code);
}

/* Plain quotes would hold such bytes raw, and the word could then be neither shown nor pasted. */
static char *quote_unprintable(const char *text)
{
	char *shown = escape_terminal(text), *inside = NULL, *quoted = NULL;

	if (strcmp(shown, text) != 0) {
		inside = escape(text, is_literal_after_dollar, "\\x");
		quoted = xasprintf("$'%s'", inside);
	}
	free(inside);
	free(shown);
	return quoted;
}

char *escape_shell(const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+.,/:@";
	char *quoted, *end;

	if (*text && !text[strspn(text, plain)])
		return xstrdup(text);
	quoted = quote_unprintable(text);
	if (quoted)
		return quoted;
	end = quoted = xcalloc(strlen(text) + 1, 4);
	*end++ = '\'';
	for (; *text; text++)
		end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
	*end = '\'';
	return quoted;
}
