#include "serve/cadvisor.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

/* "core" or "uncore", as it is being turned into -e's syntax. */
struct section {
	const json_t *custom;
	bool uncore;
	FILE *out;
};

/* cAdvisor matches keys in any letter case. A null is the same as no key. */
static const json_t *member(const json_t *object, const char *wanted)
{
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)object, key, value)
		if (strcasecmp(key, wanted) == 0 && !json_is_null(value))
			return value;
	return NULL;
}

/* A mistyped key would otherwise drop its events in silence. */
static int check_keys(const json_t *object, const char *first, const char *second,
		      struct error *err)
{
	const char *key;
	json_t *value;

	if (!json_is_object(object))
		return error_usage(err, "expected an object with \"%s\" or \"%s\"", first, second);
	json_object_foreach((json_t *)object, key, value)
		if (strcasecmp(key, first) != 0 && strcasecmp(key, second) != 0)
			return error_usage(err, "unknown key \"%s\"; expected \"%s\" or \"%s\"",
					   key, first, second);
	return 0;
}

/* One that is spelled exactly so, or else one that differs in letter case or spaces around it. */
static const json_t *find_custom(const struct section *section, const char *name)
{
	char *copy = xstrdup(name), *wanted = text_trim(copy);
	const json_t *each, *found = NULL;
	size_t i;

	json_array_foreach(section->custom, i, each) {
		char *its = xstrdup(json_string_value(member(each, "name")) ?: "");
		bool exact = strcmp(its, name) == 0;

		if (exact || (!found && strcasecmp(text_trim(its), wanted) == 0))
			found = each;
		free(its);
		if (exact)
			break;
	}
	free(copy);
	return found;
}

static int write_configs(FILE *out, const json_t *configs, struct error *err)
{
	static const char *const terms[] = { "config", "config1", "config2" };
	size_t count = json_array_size(configs);

	if (count < 1 || count > ARRAY_SIZE(terms))
		return error_usage(err, "\"config\" must be a list of one to three strings");
	for (size_t i = 0; i < count; i++) {
		const char *text = json_string_value(json_array_get(configs, i));
		char *end = NULL;
		uint64_t value = 0;

		errno = 0;
		if (text && isdigit((unsigned char)*text))
			value = strtoull(text, &end, 0);
		if (!end || *end || errno)
			return error_usage(
				err,
				"\"config\" takes 64-bit numbers in quotes, such as \"0x412e\"");
		fprintf(out, "%s=0x%" PRIx64 ",", terms[i], value);
	}
	return 0;
}

static int write_custom(const struct section *section, const json_t *custom, const char *name,
			struct error *err)
{
	const json_t *type = member(custom, "type");
	json_int_t number = json_integer_value(type);
	const char *slash = strchr(name, '/');
	int ret;

	if ((type && !json_is_integer(type)) || number < 0 || number > UINT32_MAX)
		return error_usage(err, "\"type\" must be a PMU's number, with no quotes");
	if (!section->uncore || number)
		fprintf(section->out, "%" JSON_INTEGER_FORMAT "/", number);
	else if (slash)
		fprintf(section->out, "%.*s/", (int)(slash - name), name);
	else
		return error_usage(err, "give it a \"type\", or a name such as uncore_imc/%s",
				   name);
	ret = write_configs(section->out, member(custom, "config"), err);
	fprintf(section->out, "name='%s'/", name);
	return ret;
}

/* PMU/EVENT, where the event may have libpfm4's colon in place of the catalogue's dot. */
static void write_uncore(FILE *out, const char *name)
{
	for (const char *at = name; *at; at++)
		fputc(*at == ':' ? '.' : *at, out);
	fprintf(out, ",name='%s'/", name);
}

static int write_event(const struct section *section, const json_t *event, struct error *err)
{
	const char *name = json_string_value(event);
	const json_t *custom;
	int ret = 0;

	if (!name || !*name)
		return error_usage(err, "\"events\" holds names, and lists of names for groups");
	custom = find_custom(section, name);
	if (strpbrk(name, custom ? "'" : "',{}"))
		ret = error_usage(err, "a name stands for one event, and has no quote in it");
	else if (custom)
		ret = write_custom(section, custom, name, err);
	else if (section->uncore && strchr(name, '/') && name[strlen(name) - 1] != '/')
		write_uncore(section->out, name);
	else
		fputs(name, section->out);
	return ret ? error_prefix(err, ret, "event \"%s\"", name) : 0;
}

static int write_entry(const struct section *section, const json_t *entry, struct error *err)
{
	size_t count = json_array_size(entry);
	int ret = 0;

	if (!count)
		return write_event(section, entry, err);
	for (size_t i = 0; i < count && !ret; i++) {
		fputc(i ? ',' : '{', section->out);
		ret = write_event(section, json_array_get(entry, i), err);
	}
	fputc('}', section->out);
	return ret;
}

static int add_entry(struct strings *events, struct section *section, const json_t *entry,
		     struct error *err)
{
	char *text = NULL;
	size_t len;
	int ret;

	section->out = open_memstream(&text, &len);
	if (!section->out)
		out_of_memory();
	ret = write_entry(section, entry, err);
	if (fclose(section->out))
		out_of_memory();
	if (!ret)
		strings_add(events, text);
	free(text);
	return ret;
}

static int add_section(struct strings *events, const json_t *root, const char *name,
		       struct error *err)
{
	const json_t *object = member(root, name), *entries = member(object, "events");
	struct section section = { .custom = member(object, "custom_events"),
				   .uncore = strcmp(name, "uncore") == 0 };
	int ret;

	if (!object)
		return 0;
	ret = check_keys(object, "events", "custom_events", err);
	if (!ret && ((entries && !json_is_array(entries)) ||
		     (section.custom && !json_is_array(section.custom))))
		ret = error_usage(err, "\"events\" and \"custom_events\" must be lists");
	for (size_t i = 0; !ret && i < json_array_size(entries); i++)
		ret = add_entry(events, &section, json_array_get(entries, i), err);
	return ret ? error_prefix(err, ret, "in \"%s\"", name) : 0;
}

int cadvisor_parse(struct strings *events, const char *text, struct error *err)
{
	size_t before = events->len;
	json_error_t problem;
	json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
	int ret;

	if (!root)
		return error_usage(err, "line %d: not valid JSON: %s", problem.line, problem.text);
	ret = check_keys(root, "core", "uncore", err);
	if (!ret)
		ret = add_section(events, root, "core", err);
	if (!ret)
		ret = add_section(events, root, "uncore", err);
	if (!ret && events->len == before)
		ret = error_usage(err, "no events are listed; a custom one counts only if it is");
	json_decref(root);
	return ret;
}
