#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/mem.h"

/* Longer names are compared by their beginnings. */
enum { NEAREST_MAX = 96 };

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

char *text_trim(char *text)
{
	size_t len;

	text += skip_space(text) - text;
	for (len = strlen(text); len && isspace((unsigned char)text[len - 1]); len--)
		;
	text[len] = '\0';
	return text;
}

char *text_next_line(char **rest)
{
	bool crlf = *rest && text_after(*rest + strcspn(*rest, "\r\n"), "\r\n");
	char *line = strsep(rest, "\r\n");

	if (crlf)
		++*rest;
	return line;
}

char *text_plain_spaces(char *text)
{
	for (char *at = text; (at = strstr(at, "\xc2\xa0"));)
		at[0] = at[1] = ' ';
	return text;
}

const char *text_after(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return strncmp(text, prefix, len) == 0 ? text + len : NULL;
}

bool lists_have_name(const struct strings *lists, const char *name)
{
	size_t len = strlen(name);

	vec_each(list, lists) {
		for (const char *at = *list; len && (at = strcasestr(at, name)); at++) {
			if ((at == *list || strchr(",{ ", at[-1])) && strchr(",} ", at[len]))
				return true;
		}
	}
	return false;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text), tail = strlen(suffix);

	return len >= tail && strcmp(text + len - tail, suffix) == 0;
}

int parse_u64(const char *text, uint64_t *value)
{
	char *end;

	text = skip_space(text);
	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (*skip_space(end))
		return -EINVAL;
	return errno ? -ERANGE : 0;
}

/* The unit that the first len bytes of text name, or 0. */
static uint64_t unit_ns(const char *text, size_t len)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "us", 1000 },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_SEC },
		{ "sec", NS_PER_SEC },
		{ "m", 60 * NS_PER_SEC },
		{ "min", 60 * NS_PER_SEC },
		{ "h", 3600 * NS_PER_SEC },
		{ "hr", 3600 * NS_PER_SEC },
		{ "d", 86400 * NS_PER_SEC },
		{ "w", 7 * 86400 * NS_PER_SEC },
		{ "second", NS_PER_SEC },
		{ "minute", 60 * NS_PER_SEC },
		{ "hour", 3600 * NS_PER_SEC },
		{ "day", 86400 * NS_PER_SEC },
		{ "week", 7 * 86400 * NS_PER_SEC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		size_t name_len = strlen(units[i].name);
		bool plural = name_len > 2 && len == name_len + 1 &&
			      tolower((unsigned char)text[name_len]) == 's';

		if ((len == name_len || plural) && strncasecmp(text, units[i].name, name_len) == 0)
			return units[i].ns;
	}
	return 0;
}

int parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns)
{
	uint64_t last_unit = UINT64_MAX;
	double total = 0;

	text = skip_space(text);
	do {
		char *end;
		double number = strtod(text, &end);
		const char *word = skip_space(end);
		size_t len = 0;
		uint64_t unit;

		while (isalpha((unsigned char)word[len]))
			len++;
		/* The 30 of "1h30" could be minutes or seconds. */
		unit = *word || last_unit != UINT64_MAX ? unit_ns(word, len) : bare_unit_ns;
		if ((!isdigit((unsigned char)*text) && *text != '.') || end == text || !unit ||
		    unit >= last_unit)
			return -EINVAL;
		total += number * (double)unit;
		last_unit = unit;
		text = skip_space(word + len);
	} while (*text);
	if (total >= 0x1p62)
		return -ERANGE;
	*ns = (uint64_t)(total + 0.5); /* NOLINT(bugprone-incorrect-roundings) */
	return 0;
}

int parse_percent(const char *text, double *share)
{
	char *end;

	text = skip_space(text);
	if (!isdigit((unsigned char)text[*text == '.']))
		return -EINVAL;
	*share = strtod(text, &end) / 100;
	text = skip_space(end);
	return *text != '%' || *skip_space(text + 1) ? -EINVAL : 0;
}

int parse_size(const char *text, uint64_t *bytes)
{
	static const char prefixes[] = "kmgt";
	const char *prefix;
	double number;
	char *end;

	text = skip_space(text);
	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	number = strtod(text, &end);
	text = skip_space(end);
	prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;
	if (prefix) {
		number *= (double)(UINT64_C(1) << 10 * (prefix - prefixes + 1));
		text += 1 + (tolower((unsigned char)text[1]) == 'i');
	}
	if (*skip_space(text + (tolower((unsigned char)*text) == 'b')))
		return -EINVAL;
	if (number >= 0x1p62)
		return -ERANGE;
	*bytes = (uint64_t)number;
	return 0;
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits needed to turn a into b; swapping two neighbours is one edit. */
static unsigned int distance(const char *a, const char *b)
{
	size_t a_len = strnlen(a, NEAREST_MAX), b_len = strnlen(b, NEAREST_MAX);
	unsigned int rows[3][NEAREST_MAX + 1] = { 0 };

	for (size_t j = 0; j <= b_len; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_len; i++) {
		unsigned int *row = rows[i % 3], *up = rows[(i + 2) % 3], *up2 = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_len; j++) {
			unsigned int gap = MIN(up[j], row[j - 1]) + 1;

			row[j] = MIN(gap, up[j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], up2[j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

/* One slip in three letters, and no more than three. */
static unsigned int most_edits(const char *typed)
{
	return MIN(strlen(typed) / 3, 3);
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	unsigned int edits = distance(nearest->typed, name), most = most_edits(nearest->typed);

	/* A name that was cut short is a near miss, however much is missing. */
	if (most && strncasecmp(name, nearest->typed, strlen(nearest->typed)) == 0)
		edits = MIN(edits, most);
	if (!nearest->best || edits < nearest->distance) {
		nearest->best = name;
		nearest->distance = edits;
	}
}

bool nearest_is_near(const struct nearest *nearest)
{
	return nearest->best && nearest->distance <= most_edits(nearest->typed);
}

struct hint_text nearest_hint(const struct nearest *nearest, const char *prefix,
			      const char *otherwise)
{
	struct hint_text hint;

	if (nearest_is_near(nearest))
		snprintf(hint.text, sizeof(hint.text), "did you mean '%s%.200s'?", prefix,
			 nearest->best);
	else
		snprintf(hint.text, sizeof(hint.text), "%s", otherwise);
	return hint;
}
