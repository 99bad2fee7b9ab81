#include "event/syntax.h"

#include <ctype.h>

#include "event/breakpoint.h"

enum { PRECISE_MAX = 3 };

/* In the order of enum modifier. */
static const char flag_letters[] = "ukhGHIDeWR";
static const char counting_letters[] = "ukhGHI";
/* These choose how perf samples or reads an event, and mean nothing here. */
static const char ignored_letters[] = "PSbX";

static bool parse_modifiers(struct modifiers *result, const char *text)
{
	struct modifiers modifiers = { 0 };

	for (; *text; text++) {
		/* The other capitals have meanings of their own. */
		int letter = *text == 'U' || *text == 'K' ? tolower(*text) : *text;
		const char *flag = strchr(flag_letters, letter);

		if (flag)
			modifiers.flags |= 1U << (flag - flag_letters);
		else if (letter == 'p' && modifiers.precise < PRECISE_MAX)
			modifiers.precise++;
		else if (!strchr(ignored_letters, letter))
			return false;
	}
	*result = modifiers;
	return true;
}

int modifiers_refuse(const char *text, const char *what, struct error *err)
{
	return error_usage(err,
			   "unknown modifier '%s' after '%s'; the modifiers are u (user), "
			   "k (kernel), h, G, H, I, D, e, W and p",
			   text, what);
}

/* The next of `stops` outside quotes, or the end. */
static const char *find_unquoted(const char *text, const char *stops)
{
	for (; *text && !strchr(stops, *text); text++) {
		const char *close = *text == '\'' || *text == '"' ? strchr(text + 1, *text) : NULL;

		if (close)
			text = close;
	}
	return text;
}

static bool is_punctuation(char c)
{
	return !c || strchr(",:/={}", c);
}

/* A copy with no white space at its ends or beside punctuation, except in quotes. */
static char *without_stray_spaces(const char *text)
{
	static const char spaces[] = " \t\n\v\f\r";
	char *copy = xcalloc(strlen(text) + 1, 1), *out = copy;

	while (*text) {
		size_t word = find_unquoted(text, spaces) - text, gap = strspn(text + word, spaces);

		out = mempcpy(out, text, word);
		text += word + gap;
		if (gap && out > copy && !is_punctuation(out[-1]) && !is_punctuation(*text))
			*out++ = ' ';
	}
	return copy;
}

static char *unquoted_copy(const char *start, const char *end)
{
	if (end - start >= 2 && (*start == '\'' || *start == '"') && end[-1] == *start)
		return xstrndup(start + 1, end - start - 2);
	return xstrndup(start, end - start);
}

int terms_parse(struct terms *terms, const char *text, struct error *err)
{
	for (const char *at = text, *end; *at; at = *end ? end + 1 : end) {
		const char *equals;
		struct term *term;

		end = find_unquoted(at, ",");
		if (end == at)
			continue;
		equals = memchr(at, '=', end - at);
		if (equals == at || (equals && equals + 1 == end))
			return error_usage(err, "'%.*s' is no term: write NAME or NAME=VALUE",
					   (int)(end - at), at);
		term = vec_add(terms);
		term->key = xstrndup(at, (equals ? equals : end) - at);
		term->value = equals ? unquoted_copy(equals + 1, end) : NULL;
	}
	return 0;
}

static int take_label(struct event_syntax *event, struct error *err)
{
	size_t kept = 0;

	vec_each(term, &event->terms) {
		if (strcasecmp(term->key, "name") != 0) {
			event->terms.at[kept++] = *term;
			continue;
		}
		free(event->label);
		free(term->key);
		event->label = term->value ? term->value : xstrdup("");
	}
	event->terms.len = kept;
	if (event->label && !*event->label)
		return error_usage(err, "'%s' has an empty name=", event->text);
	return 0;
}

static int parse_slashed(struct event_syntax *event, const char *open, struct error *err)
{
	const char *close = find_unquoted(open + 1, "/"), *letters;
	char *inside;
	int ret;

	event->head = xstrndup(event->text, open - event->text);
	event->has_terms = true;
	if (!*close)
		return error_usage(err, "'%s' lacks its closing '/': write PMU/EVENT/",
				   event->text);
	letters = close + 1 + (close[1] == ':');
	if (!parse_modifiers(&event->modifiers, letters))
		return modifiers_refuse(letters, event->head, err);
	event->has_modifiers = *letters;
	inside = xstrndup(open + 1, close - open - 1);
	ret = terms_parse(&event->terms, inside, err);
	free(inside);
	return ret < 0 ? ret : take_label(event, err);
}

int event_syntax_parse(struct event_syntax *event, const char *text, struct error *err)
{
	const char *slash, *colon;
	int ret = 0;

	text = event->text = without_stray_spaces(text);
	if (strlen(text) > EVENT_TEXT_MAX)
		return error_usage(err, "the event '%.40s...' is longer than %d bytes", text,
				   EVENT_TEXT_MAX);
	slash = strchr(text + breakpoint_length(text), '/');
	colon = strrchr(text, ':');
	if (slash) {
		ret = parse_slashed(event, slash, err);
	} else {
		event->has_modifiers =
			colon && colon[1] && parse_modifiers(&event->modifiers, colon + 1);
		event->head = xstrndup(text, event->has_modifiers ? (size_t)(colon - text)
								  : strlen(text));
	}
	if (ret == 0 && !*event->head)
		return error_usage(err, "'%s' names no event", text);
	return ret;
}

/* Commas between two slashes part terms, not events. */
static const char *end_of_event(const char *text)
{
	text += breakpoint_length(text);
	text += strcspn(text, ",{}/");
	if (*text != '/')
		return text;
	text = find_unquoted(text + 1, "/");
	return text + strcspn(text, ",{}");
}

static int take_event(struct group_syntax *group, const char **at, struct error *err)
{
	const char *end = end_of_event(*at);
	char *text = xstrndup(*at, end - *at);
	int ret = event_syntax_parse(vec_add(&group->events), text, err);

	free(text);
	*at = end;
	return ret;
}

static int take_group_modifiers(struct group_syntax *group, const char **at, struct error *err)
{
	size_t len = strcspn(++*at, ",{}");
	char *letters = xstrndup(*at, len);
	int ret = 0;

	if (!len || !parse_modifiers(&group->modifiers, letters))
		ret = modifiers_refuse(letters, "}", err);
	free(letters);
	*at += len;
	return ret;
}

static int take_group(struct group_syntax *group, const char **at, struct error *err)
{
	const char *start = (*at)++;
	int ret;

	group->braced = true;
	for (*at += strspn(*at, ","); **at != '}'; *at += strspn(*at, ",")) {
		if (!**at)
			return error_usage(err, "the group '%.200s' lacks its closing '}'", start);
		if (**at == '{')
			return error_usage(err, "groups do not nest: '%.200s'", start);
		ret = take_event(group, at, err);
		if (ret < 0)
			return ret;
	}
	if (!group->events.len)
		return error_usage(err, "the group '{}' has no events");
	return *++*at == ':' ? take_group_modifiers(group, at, err) : 0;
}

int list_syntax_parse(struct list_syntax *list, const char *text, struct error *err)
{
	char *clean = without_stray_spaces(text);
	const char *at = clean;
	int ret = 0;

	for (at += strspn(at, ","); *at && ret == 0; at += strspn(at, ",")) {
		if (*at == '{')
			ret = take_group(vec_add(list), &at, err);
		else if (*at != '}')
			ret = take_event(vec_add(list), &at, err);
		if (ret == 0 && *at == '}')
			ret = error_usage(err, "a '}' closes no group in '%.200s'", clean);
		else if (ret == 0 && *at && *at != ',')
			ret = error_usage(err, "a comma is missing before '%.200s'", at);
	}
	if (ret == 0 && !list->len)
		ret = error_usage(err, "the list of events is empty; 'cgperf list' shows them");
	free(clean);
	return ret;
}

char *event_syntax_name(const struct event_syntax *event, const char *head,
			const struct modifiers *group)
{
	unsigned int inherited = group->flags & ~event->modifiers.flags;
	char letters[sizeof(counting_letters) + 1] = "", *out = letters;

	if (event->label)
		return xstrdup(event->label);
	for (size_t i = 0; counting_letters[i]; i++) {
		if (!(inherited & 1U << i))
			continue;
		if (out == letters && !event->has_terms && !event->has_modifiers)
			*out++ = ':';
		*out++ = counting_letters[i];
	}
	return xasprintf("%s%s%s", head, event->text + strlen(event->head), letters);
}

void terms_free(struct terms *terms)
{
	vec_each(term, terms) {
		free(term->key);
		free(term->value);
	}
	vec_free(terms);
}

void event_syntax_free(struct event_syntax *event)
{
	free(event->text);
	free(event->head);
	free(event->label);
	terms_free(&event->terms);
}

void list_syntax_free(struct list_syntax *list)
{
	vec_each(group, list) {
		vec_each(event, &group->events)
			event_syntax_free(event);
		vec_free(&group->events);
	}
	vec_free(list);
}
