#include "symbol/symbol_lists.h"

#include <ctype.h>

#include "base/text.h"

/* kallsyms gives no sizes. No function is near this long, but the gaps between modules are. */
enum { KERNEL_SYMBOL_REACH = 256 << 10 };

static char *next_line(char **at, char *end)
{
	char *line = *at, *newline;

	if (line >= end)
		return NULL;
	newline = memchr(line, '\n', end - line) ?: end;
	*newline = '\0';
	*at = newline + 1;
	return line;
}

/* Steps over a hex number and the blanks around it. strtoull() takes signs, and is slower. */
static bool take_hex(char **text, uint64_t *value)
{
	char *at = *text + strspn(*text, " \t"), *digits;

	if (at[0] == '0' && (at[1] | 0x20) == 'x')
		at += 2;
	*value = 0;
	for (digits = at; isxdigit((unsigned char)*at) && !(*value >> 60); at++)
		*value = *value << 4 | (*at <= '9' ? *at - '0' : (*at | 0x20) - 'a' + 10);
	if (at == digits || !isblank((unsigned char)*at))
		return false;
	*text = at + 1;
	return true;
}

static uint64_t end_of(uint64_t start, uint64_t size)
{
	return size > UINT64_MAX - start ? UINT64_MAX : start + size;
}

void perf_map_read(char *text, size_t len, struct lookup *lookup)
{
	char *end = text + len;
	struct symbol symbol = { 0 };
	uint64_t size;

	if (text_after(text, "\xef\xbb\xbf"))
		text += 3;
	for (char *line; (line = next_line(&text, end));) {
		if (!take_hex(&line, &symbol.start) || !take_hex(&line, &size))
			continue;
		symbol.end = end_of(symbol.start, size);
		symbol.name = text_trim(line);
		symbol.rank++;
		if (*symbol.name)
			lookup_add(lookup, &symbol);
	}
}

/* The nearest start wins and, among aliases, a function's plainest name. */
static uint64_t kernel_rank(uint64_t start, const char *name)
{
	if (!name)
		return start << 3 | 1;
	/* A system call without arguments has one body for its 32-bit and 64-bit entries. */
	return start << 3 | (text_after(name, "__ia32_") ? 2 : name[0] == '_' ? 3 : 4);
}

bool kallsyms_read(char *text, size_t len, struct lookup *lookup)
{
	char *end = text + len;
	bool visible = false;

	for (char *line; (line = next_line(&text, end));) {
		struct symbol symbol = { 0 };
		char *tab;

		if (!take_hex(&line, &symbol.start) || !symbol.start || !line[0] || line[1] != ' ')
			continue;
		visible = true;
		tab = strchr(line, '\t');
		if (tab) {
			*tab = '\0';
			symbol.dso = tab + 1;
		}
		/* Data names nothing, but ends the function before it. */
		symbol.name = strchr("tTwW", line[0]) ? line + 2 : NULL;
		symbol.end = end_of(symbol.start, KERNEL_SYMBOL_REACH);
		symbol.rank = kernel_rank(symbol.start, symbol.name);
		lookup_add(lookup, &symbol);
	}
	return visible;
}
